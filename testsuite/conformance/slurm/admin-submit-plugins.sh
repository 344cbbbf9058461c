# JobSubmitPlugins other than lua, in their order.
#conf JobSubmitPlugins=require_timelimit,job_submit/all_partitions,defaults,logging
try sbatch -H --wrap true
try sbatch -H -t UNLIMITED --wrap true
sbatch -Q -H -t 5 --wrap true
sbatch -Q -H -t 5 -p debug --wrap true
try scontrol update job "$(squeue -h -S i -o %i | head -n 1)" timelimit=UNLIMITED | sed 's/job [0-9]*$/job/'
as root sed -i -e 's/^JobSubmitPlugins=.*/JobSubmitPlugins=partition,throttle/' \
    -e 's/^SchedulerParameters=/&jobs_per_user_per_hour=1,/' \
    -e 's/^PartitionName=gpu /&PriorityTier=5 /' /etc/slurm/slurm.conf
as root scontrol reconfigure
sbatch -Q -H --wrap true
try sbatch -H --wrap true
squeue -h -S i -o %P | while read -r list; do tr , '\n' <<<"$list" | sort | xargs; done
