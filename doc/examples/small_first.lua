-- A policy plug-in for Crane: see crane-plugins(7).
--
--     crane sim --policy easy,easy+small_first.lua
version = 1

-- Small, short jobs go first. Every job gains as it waits, so that the largest start too.
function rank(job)
    local cpu_seconds = job.cpus * job.predicted_time
    return (job.waited + 60) / math.sqrt(cpu_seconds)
end
