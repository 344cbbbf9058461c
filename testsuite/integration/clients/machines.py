"""Simulated machines, and the things that switch them. A machine is on while its agent runs."""

import base64
import json
import re
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import ports
from harness import wait_until
from site_scripts import write_script

NODES = ("c1", "c2")
PASSWORD = "p4ssword"

LAN = """name "{node}"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 {port}
  priv_limit admin
  allowed_auths_admin md5
  guid a123456789abcdefa123456789abcdef
endlan
chassis_control "{control} {node}"
user 2 true "power" "{password}" admin 10 md5
"""
BOARD = """mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
"""


def wire_up(cluster):
    """Makes the program `button NODE on|off`."""
    return write_script(
        cluster,
        "button",
        f"""echo $1 $2 >>pressed
        [ $2 = off ] || exec craned -f {cluster.conf} --dir {cluster.state} -N $1
        kill $(cat ../$1.pid); while [ -e ../$1.pid ]; do sleep 0.05; done""",
    )


def addresses(by_node):
    cases = " ".join(f"{node}) echo 127.0.0.1:{port};;" for node, port in by_node.items())
    return f"address_of() {{ case $1 in {cases} esac; }}\n"


def ipmi(cluster, stack):
    """OpenIPMI's simulator is each node's BMC."""
    control = write_script(
        cluster,
        "control",
        """case "$2 $3 $4" in
        "get power ") [ -e ../$1.pid ] && echo power:1 || echo power:0 ;;
        "set power 1") ./button $1 on >/dev/null 2>&1 & ;;
        "set shutdown 1") ./button $1 off >/dev/null 2>&1 & ;;
        esac""",
    )
    by_node = {node: ports.reserve() for node in NODES}
    secret = cluster.write("password", PASSWORD + "\n", 0o600)
    for node, port in by_node.items():
        lan = LAN.format(node=node, port=port, control=control, password=PASSWORD)
        files = ["-c", cluster.write(f"{node}.lan", lan), "-f", cluster.write("board", BOARD)]
        stack.callback(stop, cluster.popen("ipmi_sim", "-n", "-s", cluster.work, *files))
        ask = f"ipmitool -I lanplus -C3 -H 127.0.0.1 -p {port} -U power -f {secret} power status"
        wait_until(lambda: "is off" in cluster.run(*ask.split()).stdout, "the BMC answers")
    options = "IPMI_OPTIONS='-I lanplus -C 3'"
    return f"IPMI_USER=power\nIPMI_PASSWORD_FILE={secret}\n{options}\n{addresses(by_node)}"


def stop(process):
    process.kill()
    process.communicate()


def serve(stack, answer, tls=None):
    """`answer` turns a request and its body into a status and a text. Returns the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, text = answer(self, body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    return server.server_port


def redfish_service(cluster, node):
    system, reset = "/redfish/v1/Systems/Board.7", "/redfish/v1/Systems/Board.7/Actions/Reset"
    login = "Basic " + base64.b64encode(f"power:{PASSWORD}".encode()).decode()

    def answer(request, body):
        state = "On" if (cluster.dir / f"{node}.pid").exists() else "Off"
        pages = {
            "/redfish/v1/Systems": {"Members": [{"@odata.id": system}]},
            system: {"PowerState": state, "Actions": {"#ComputerSystem.Reset": {"target": reset}}},
        }
        if request.headers["Authorization"] != login:
            return 401, ""
        if request.command == "GET":
            return 200, json.dumps(pages[request.path])
        wanted = {"On": "on", "GracefulShutdown": "off"}[json.loads(body)["ResetType"]]
        if request.path != reset or wanted == state.lower():
            return 409, ""
        cluster.out("./button", node, wanted)
        return 204, ""

    return answer


def redfish(cluster, stack):
    key, certificate = cluster.work / "key", cluster.work / "certificate"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bmc"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    cluster.out(*make.split(), *names, "-keyout", key, "-out", certificate)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    by_node = {node: serve(stack, redfish_service(cluster, node), tls) for node in NODES}
    netrc = cluster.write("netrc", f"default login power password {PASSWORD}\n", 0o600)
    return f"REDFISH_NETRC={netrc}\nREDFISH_CA_FILE={certificate}\n{addresses(by_node)}"


def ec2(cluster, stack):
    """Another cluster has an instance with the name of one of these."""
    instances = {"i-0a": ("lab", "c1"), "i-0b": ("lab", "c2"), "i-0c": ("other", "c1")}

    def describe(form):
        filters = {
            name: [value for at, value in form.items() if at.startswith(key[:-4] + "Value")]
            for key, name in form.items()
            if re.fullmatch(r"Filter\.\d+\.Name", key)
        }
        items = "".join(
            f"<item><instancesSet><item><instanceId>{id}</instanceId></item></instancesSet></item>"
            for id, (owner, name) in instances.items()
            if owner in filters.get("tag:Cluster", [owner]) and name in filters["tag:Name"]
        )
        return f"<reservationSet>{items}</reservationSet>"

    def answer(_, body):
        form = {key: values[0] for key, values in parse_qs(body).items()}
        action = form["Action"]
        for id in (value for key, value in form.items() if key.startswith("InstanceId.")):
            wanted = {"StartInstances": "on", "StopInstances": "off"}[action]
            cluster.out("./button", instances[id][1], wanted)
        inner = describe(form) if action == "DescribeInstances" else ""
        return 200, f"<{action}Response>{inner}</{action}Response>"

    return f"""export AWS_DEFAULT_REGION=test-1 AWS_EC2_METADATA_DISABLED=true HOME={cluster.work}
        export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test
        EC2_CLUSTER=lab
        EC2_OPTIONS='--endpoint-url http://127.0.0.1:{serve(stack, answer)}'\n"""


def sleep(cluster, stack):
    """The packets are the real wakeonlan's. ssh is a stand-in, and runs nothing."""
    card = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    card.bind(("127.0.0.1", 0))
    packets = {b"\xff" * 6 + bytes([2, 0, 0, 0, 0, int(node[1])]) * 16: node for node in NODES}

    def listen():
        while packet := card.recv(200):
            cluster.out("./button", packets[packet], "on")

    threading.Thread(target=listen, daemon=True).start()
    stack.callback(card.sendto, b"", card.getsockname())
    return f"""mac_of() {{ echo 02:00:00:00:00:0${{1#c}}; }}
        ssh() {{ [[ ${{*: -1}} = *"echo mem"* ]] && {cluster.work}/button "${{@: -2:1}}" off; }}
        SLEEP_WAKE_OPTIONS='-i 127.0.0.1 -p {card.getsockname()[1]}'\n"""
