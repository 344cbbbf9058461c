# A reboot waits until the node is idle, and can be cancelled until then.
#conf RebootProgram=/srv/work/reboot
#conf ResumeTimeout=600
printf '#!/bin/sh\necho rebooting >>/srv/work/log\n' | as root install /dev/stdin reboot
show() {
    wait_next_second && wait_next_second # stock sinfo counts CPUs late
    sinfo -h -p batch -n "$1" -o '%N %T %t %E'
    scontrol show node "$1" | grep -Eo ' (Next)?State=[^ ]*'
}
sbatch -Q --exclusive -w n1 --wrap 'sleep 600'
wait_state 1 RUNNING
try scontrol reboot n1
try as root scontrol reboot
try as root scontrol reboot nextstate=idle n1
try as root scontrol reboot n9
try as root scontrol reboot n1
show n1
try as root scontrol cancel_reboot n1
show n1
try as root scontrol reboot ASAP n1
show n1
try as root scontrol cancel_reboot n1
show n1
try as root scontrol reboot ASAP nextstate=DOWN reason=kernel n1
show n1
scancel 1
until_true test -s log
show n1
