# What job_submit.lua sets takes effect, on submissions and on updates, and the file is reloaded.
as root tee /etc/slurm/job_submit.lua >/dev/null <<'END'
function slurm_job_submit(job, partitions, uid)
    if job.name == "big" then
        job.time_limit, job.min_nodes, job.max_nodes, job.num_tasks = 90, 2, 2, 2
        job.min_mem_per_cpu, job.gres, job.features, job.licenses = 200, "gpu:1", "amd", "matlab:1"
        job.partition, job.admin_comment, job.nice = "gpu", "checked", slurm.NICE_OFFSET - 5
    elseif job.name == "held" then
        job.priority = 0
    elseif job.name == "talks" then
        job.environment.GREETING = "hello " .. job.environment.USER
        job.std_out = "/srv/work/talk"
    elseif job.name == "breaks" then
        job.comment = "before the error"
        error("on purpose")
    elseif job.het_job_offset == 1 then
        job.partition = "debug"
        slurm.log_user("second part")
    end
    return tonumber(job.name) or slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid)
    if job.priority == slurm.INFINITE and uid ~= 0 then
        return slurm.ESLURM_ACCESS_DENIED
    elseif job.time_limit ~= slurm.NO_VAL and job.time_limit > 2 * record.time_limit then
        slurm.log_user("job %d may only double its time", record.job_id)
        return slurm.ESLURM_INVALID_TIME_LIMIT
    elseif job.comment then
        job.comment = record.name .. ": " .. job.comment
    end
    return slurm.SUCCESS
end
END
echo JobSubmitPlugins=lua | as root tee -a /etc/slurm/slurm.conf >/dev/null
as root scontrol reconfigure
sbatch -Q -J big --begin=now+1day --wrap true
sbatch -Q -J held -t 10 --wrap true
sbatch -Q -J breaks -H --wrap true
sbatch -J het -H -n1 : -n1 --wrap true
sbatch -Q -J talks -W --wrap 'echo $GREETING' && cat talk
for code in 7 2037 2069 2999; do try sbatch -J "$code" --wrap true; done
try salloc -J 2045 true
try scontrol update job 2 timelimit=21
try scontrol update job 2 timelimit=20 comment=note
scontrol release 2 2>&1 | head -n 1
squeue -h -S i -o '%i|%j|%P|%l|%D|%m|%b|%f|%W|%y|%k'
scontrol show job 1 | grep -o 'AdminComment=[a-z]*'
squeue -h -j 2 -o %r
wait_next_second
as root sed -i 's/job.name == "held"/job.name == "newly"/' /etc/slurm/job_submit.lua
squeue -h -j "$(sbatch --parsable -J newly --wrap true)" -o %r
wait_next_second
echo 'not Lua' | as root tee /etc/slurm/job_submit.lua >/dev/null
squeue -h -j "$(sbatch --parsable -J newly --wrap true)" -o %r
