# Nodes that are made at run time join the partitions whose lists cover them.
#conf MaxNodeCount=7
#conf NodeSet=rented Feature=spot
#conf PartitionName=spot Nodes=rented
#conf PartitionName=all Nodes=ALL
try scontrol create NodeName=d1 State=FUTURE
try as root scontrol create NodeName=n1 State=CLOUD
try as root scontrol create NodeName=c[1-2] CPUs=2 RealMemory=500 Features=spot State=CLOUD
try as root scontrol create NodeName=f1 CPUs=8 State=FUTURE
try as root scontrol create NodeName=f2 State=FUTURE
sinfo -h -p spot -o '%P %N %T %c %m'
scontrol show node c1 | grep -o ' State=[^ ]*'
scontrol show partition all | grep -o 'TotalNodes=[0-9]*'
try as root scontrol delete NodeName=n1
try as root scontrol delete NodeName=c9
try as root scontrol delete NodeName=c2
sinfo -h -p spot -o '%P %N'
