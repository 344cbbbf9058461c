# What scontrol shows of a running job, and does to one.
#conf AuthInfo=cred_expire=5
printf '#!/bin/sh\ntouch up\nexec sleep 300\n' >job.sh
sbatch -Q -w n3 -c 4 --gres=gpu:2 -L matlab -t 20 job.sh
until_true test -e up
scontrol -d show job 1 | grep -E 'Derived|GRES'
scontrol -d show node n3 | grep Gres
scontrol show step 1.batch
try scontrol show step 1.0
scontrol show licenses
scontrol -o show lic matlab
try scontrol wait_job 1
try scontrol wait_job 99
try scontrol notify 1 hello there
until_true grep hello slurm-1.out
grep -o 'error: .*' slurm-1.out
try as bob scontrol notify 1 hello
try scontrol write batch_script 1 -
try scontrol write batch_script 1
cmp job.sh slurm-1.sh && echo same
try as bob scontrol write batch_script 1 -
scontrol hold 1
squeue -h -o '%T %r %Q'
scontrol release 1
try as root scontrol update job=1 TimeLimit+=10
squeue -h -o '%T %r %l'
try scontrol requeuehold State=SpecialExit 1
wait_state 1 SPECIAL_EXIT
scontrol show job 1 | grep JobState
scancel 1
wait_state 1 CANCELLED
try scontrol requeue Incomplete 1
squeue -h -t all -o %T
