-- Writes a made-up training job as PyTorch's profiler would: a file for each rank, or one file with the same events.
local lfs = require "lfs"

local ranks = {}

local LAYERS, LAYER_TIME = 24, 40000 -- launches in a step, and ns between them
local STEP_TIME = 2000000
local BYTES_PER_STEP = 19300 -- of one rank, as measured

local OPERATORS = { "addmm", "gelu", "layer_norm", "softmax", "dropout", "bmm" }

local EVENT = ',\n  {\n    "ph": "X", "cat": "%s", "name": "%s", "pid": %d, "tid": %d,\n'
  .. '    "ts": %d.%03d, "dur": %d.%03d,\n    "args": {%s}\n  }'

local ALL_REDUCE = ', "Collective name": "allreduce", "In msg nelems": 262144, "Out msg nelems": 262144, '
  .. '"Group size": %d, "dtype": "Float", "Process Group Name": "0"'

local function write_event(file, category, name, pid, tid, ts, dur, arguments)
  local text = EVENT:format(
    category,
    name,
    pid,
    tid,
    ts // 1000,
    ts % 1000,
    dur // 1000,
    dur % 1000,
    arguments or ""
  )
  assert(file:write(text))
end

-- An operator on the host, its launch, and its kernel. `call` has id, operator, ts, kernel, dur and any `more`.
local function write_call(file, rank, call)
  local pid = 10000 + rank
  local ids = ('"External id": %d, "correlation": %d'):format(call.id, call.id)
  local place = (', "device": %d, "stream": 7'):format(rank)
  local shape = ('"External id": %d, "Input Dims": [[16, 1024]]'):format(call.id)
  write_event(file, "python_function", "model.py(40): " .. call.operator, pid, pid, call.ts, 12000)
  write_event(file, "cpu_op", "aten::" .. call.operator, pid, pid, call.ts + 1000, 10000, shape)
  write_event(file, "cuda_runtime", "cudaLaunchKernel", pid, pid, call.ts + 3000, 4000, ids)
  write_event(
    file,
    "kernel",
    call.kernel,
    rank,
    7,
    call.ts + 9000,
    call.dur,
    ids .. place .. (call.more or "")
  )
end

-- Rank 1 loads its data slowly, so the others wait for it in the all-reduce that ends each step.
local function write_step(file, job, rank, step)
  local pid, start = 10000 + rank, step * STEP_TIME
  local first_id = (rank * job.steps + step) * (LAYERS + 1)
  local loading = 100000
  if rank == 1 then
    loading = 600000
  end
  write_event(file, "user_annotation", "ProfilerStep#" .. step, pid, pid, start, STEP_TIME - 1000)
  write_event(file, "user_annotation", "next_batch", pid, pid, start + 1000, loading - 2000)
  for layer = 1, LAYERS do
    local operator = OPERATORS[layer % #OPERATORS + 1]
    write_call(file, rank, {
      id = first_id + layer,
      operator = operator,
      ts = start + loading + (layer - 1) * LAYER_TIME,
      kernel = operator .. "_kernel",
      dur = math.random(5000, LAYER_TIME - 2000),
    })
  end
  local joins = loading + LAYERS * LAYER_TIME
  write_call(file, rank, {
    id = first_id + LAYERS + 1,
    operator = "all_reduce",
    ts = start + joins,
    kernel = "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
    dur = STEP_TIME - 100000 - joins,
    more = ALL_REDUCE:format(job.size),
  })
end

-- `header` is more members of the file's object.
local function write_file(path, job, first_rank, last_rank, header)
  local file <close> = assert(io.open(path, "wb"))
  file:write(
    '{\n  "schemaVersion": 1,\n',
    header,
    '  "baseTimeNanoseconds": 1700000000000000000,\n'
  )
  file:write(
    '  "traceEvents": [\n  {"ph": "M", "name": "process_sort_index", "pid": 0, "args": {"sort_index": 0}}'
  )
  for rank = first_rank, last_rank do
    math.randomseed(rank)
    for step = 1, job.steps do
      write_step(file, job, rank, step)
    end
  end
  file:write "\n]}\n"
end

-- A job of `size` ranks whose files have about that many bytes in all.
function ranks.job(size, bytes)
  return { size = size, steps = math.max(1, bytes // size // BYTES_PER_STEP) }
end

function ranks.write_folder(path, job)
  assert(lfs.mkdir(path))
  for rank = 0, job.size - 1 do
    local header = ('  "distributedInfo": {"backend": "nccl", "rank": %d, "world_size": %d},\n'):format(
      rank,
      job.size
    )
    write_file(("%s/rank%d.pt.trace.json"):format(path, rank), job, rank, rank, header)
  end
end

function ranks.write_as_one(path, job)
  write_file(path, job, 0, job.size - 1, "")
end

-- How many kernels it runs.
function ranks.kernels(job)
  return job.size * job.steps * (LAYERS + 1)
end

return ranks
