# With PrivateData=nodes,partitions a user still runs jobs, and is shown neither.
#conf PrivateData=nodes,partitions
srun -n2 echo ran
salloc -Q -N2 srun true
job=$(sbatch --parsable -H -p debug --wrap true)
squeue -h -o '%P %T'
scontrol show job "$job" | grep -o 'Partition=[a-z]*'
try sinfo
try scontrol show node n1
try scontrol show partition debug
as root sinfo -h -o '%P %D'
