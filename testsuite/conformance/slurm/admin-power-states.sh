# How nodes and jobs are shown while nodes are powered down and up, and when that fails.
for action in suspend resume fail; do
    printf '#!/bin/sh\necho %s "$@" >>/srv/work/power\n' $action | as root install /dev/stdin $action
done
try as root scontrol update NodeName=n4 State=POWER_DOWN
as root tee -a /etc/slurm/slurm.conf >/dev/null <<'END'
SuspendProgram=/srv/work/suspend
ResumeProgram=/srv/work/resume
ResumeFailProgram=/srv/work/fail
SuspendTime=3600
SuspendTimeout=600
ResumeTimeout=600
SlurmctldParameters=power_save_interval=1
END
as root scontrol reconfigure
show() {
    wait_next_second && wait_next_second # stock sinfo counts CPUs late
    sinfo -h -p batch -n "$1" -o '%N %T %t %E'
    scontrol show node "$1" | grep -o ' State=[^ ]*'
}
sbatch -Q --exclusive -w n1 --wrap 'sleep 600'
sbatch -Q --exclusive -w n2 --wrap 'sleep 600'
wait_state 1 RUNNING
wait_state 2 RUNNING
try scontrol power down n1
try as root scontrol power down n1
show n1
try as root scontrol power down asap n2
show n2
scancel 2
until_true grep n2 power
show n2
try as root scontrol update NodeName=n2 State=RESUME
show n2
sinfo -h -p batch -t powered_down -o %N
sbatch -Q --exclusive -w n2 --wrap true
until_true grep resume power
show n2
squeue -h -j 3 -o '%T %t %r'
squeue -h -t configuring -o %i
try as root scontrol power up asap n3
cat power
