# What scontrol shows of the jobs, steps and processes on its own machine.
printf '#!/bin/sh\ntouch up\nexec sleep 300\n' >job.sh
sbatch -Q -w n3 job.sh
until_true test -e up
try scontrol listjobs n3
try scontrol liststeps n3
as root scontrol listpids 1 n3 | sed -E 's/^[0-9]+ +/PID /'
