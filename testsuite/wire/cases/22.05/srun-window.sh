# --pty passes on a change of the window's size.
cat >task.sh <<'EOF'
stty size >before
until [[ $(stty size) != "$(<before)" ]]; do sleep 0.1; done
stty size >after
EOF
python3 - <<'EOF'
import fcntl, os, pty, struct, termios, time
child, master = pty.fork()
if not child:
    os.execlp("sh", "sh", "-c", "stty rows 30 cols 100; exec srun --pty bash task.sh")
rows = 30
while not os.waitpid(child, os.WNOHANG)[0]:
    if os.path.exists("before") and os.path.getsize("before") and rows == 30:
        rows = 41
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", rows, 132, 0, 0))
    time.sleep(0.1)
EOF
cat before after
