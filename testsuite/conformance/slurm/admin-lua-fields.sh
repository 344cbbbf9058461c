# job_submit.lua reads a job's fields, partitions, other jobs and reservations as Slurm gives them.
as root tee /etc/slurm/job_submit.lua >/dev/null <<'END'
local function show(label, record, names)
    local text = label
    for name in names:gmatch("%S+") do
        local value = record[name]
        if value == slurm.NO_VAL then value = "NO_VAL" end
        if value == slurm.NO_VAL16 then value = "NO_VAL16" end
        if value == slurm.NO_VAL64 then value = "NO_VAL64" end
        if value ~= nil then text = text .. " " .. name .. "=" .. tostring(value) end
    end
    slurm.log_user("%s", text)
end
function slurm_job_submit(job, partitions, uid)
    if job.name ~= "survey" then
        show("asks", job, job.comment)
        return slurm.SUCCESS
    end
    show("gpu", partitions.gpu, "name nodes max_time default_time flag_default total_cpus state_up")
    show("debug", partitions.debug, "max_time default_time max_nodes min_nodes priority_tier")
    show("job", slurm.jobs["2"], [[job_id user_id name partition job_state priority time_limit
        min_cpus min_mem_per_node nice qos tres_per_task tres_req_str tres_fmt_req_str work_dir]])
    show("reservation", slurm.reservations.r, "duration flags node_cnt node_list users full_nodes")
    local jobs = 0
    for _, other in pairs(slurm.jobs) do jobs = jobs + (other.user_id == uid and 1 or 0) end
    slurm.log_user("%d jobs, %s, %s, %d", jobs, job.environment.HOME, slurm.CLUSTER_NAME,
        slurm.time_str2mins("1-2"))
    show("codes", slurm, [[ERROR ESLURM_INVALID_ACCOUNT ESLURM_MISSING_TIME_LIMIT ESPANK_ERROR
        SLURM_NO_CHANGE_IN_DATA INFINITE NICE_OFFSET MAIL_JOB_END JOB_SHARED_USER SPREAD_JOB]])
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
END
echo JobSubmitPlugins=lua | as root tee -a /etc/slurm/slurm.conf >/dev/null
as root scontrol reconfigure
ask() { { sbatch -H --comment "$1" "${@:2}" --wrap true >/dev/null; } 2>&1; }
size='min_cpus min_nodes max_nodes num_tasks cpus_per_task ntasks_per_node pn_min_cpus'
size+=' min_mem_per_cpu min_mem_per_node time_limit'
ask "$size name user_id user_name group_id account partition qos priority nice shared requeue
     mail_type pn_min_memory contiguous cron_job std_in work_dir het_job_offset bitflags"
ask "$size nice shared mail_type tres_per_task" -n4 -c2 --mem=100 -t5 --nice=3 --mail-type=ALL \
    --exclusive
ask "$size array_inx dependency requeue" -N2 --ntasks-per-node=2 --mem-per-cpu=10 -a 1-3 \
    -d afterok:1 --no-requeue
ask 'gres tres_per_node tres_per_job mem_per_tres cpus_per_tres' --gres=gpu:a100:1 \
    --cpus-per-gpu=2 --mem-per-gpu=10
ask 'tres_per_job req_nodes exc_nodes features licenses partition account min_nodes' -G1 -w n3 \
    -x n1 -C amd -L matlab -p gpu,batch -A physics
srun --comment 'name num_tasks argc script' -n2 true 2>&1
as root scontrol create reservation reservationname=r starttime=now+1day duration=10 users=alice \
    nodes=n4 flags=maint
ask none -J survey
