-- Simulates a training job, and writes each rank's trace as PyTorch would. Times are microseconds.
--
-- In each step a rank computes, and then all meet in an all-reduce, which ends 100 us after the last has come.
local host = require "spec.support.host"

local job = {}

job.TRANSFER = 100

local SPAN =
  '{"ph": "X", "cat": "%s", "name": "%s", "pid": %d, "tid": %d, "ts": %d, "dur": %d, "args": {%s}}'
local COLLECTIVE = ', "Collective name": "allreduce", "Process Group Name": "0"'

-- `spec` has `ranks`, `steps`, and `compute`: a function of a rank and a step that gives how long it takes.
-- Gives the ranks' paths, from rank 0 on.
function job.write(spec, disguise)
  local shift, id = (disguise or {}).shift or 0, (disguise or {}).id or tonumber
  local paths = {}
  for rank = 0, spec.ranks - 1 do
    local host_events, work, now, pid = {}, {}, 1000 + (rank + 1) * (shift // 1000), id(500 + rank)
    local function launch(name, at, start, dur, more)
      local args = '"correlation": ' .. #work + 1
      table.insert(
        host_events,
        SPAN:format("cuda_runtime", "cudaLaunchKernel", pid, pid, at, 2, args)
      )
      table.insert(work, SPAN:format("kernel", name, 0, 7, start, dur, args .. (more or "")))
    end
    for step = 1, spec.steps do
      local own, slowest = spec.compute(rank, step), 0
      for other = 0, spec.ranks - 1 do
        slowest = math.max(slowest, spec.compute(other, step))
      end
      local length = slowest + job.TRANSFER + 60
      table.insert(
        host_events,
        SPAN:format("user_annotation", "ProfilerStep#" .. step, pid, pid, now, length, "")
      )
      launch("gemm", now + 1, now + 10, own)
      launch(
        "ncclDevKernel_AllReduce",
        now + 5,
        now + 10 + own,
        slowest - own + job.TRANSFER,
        COLLECTIVE
      )
      now = now + length
    end
    local text =
      '{"distributedInfo": {"rank": %d, "world_size": %d}, "traceEvents": [\n%s,\n%s\n]}\n'
    paths[rank + 1] = host.file(
      text:format(rank, spec.ranks, table.concat(host_events, ",\n"), table.concat(work, ",\n"))
    )
  end
  return paths
end

return job
