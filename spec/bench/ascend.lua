-- Writes a made-up Ascend job folder with the old names, and knows its right totals.
local SLICE_BYTES, TASKS, STREAMS = 2 * 1024 * 1024 + 19, 900, 5
local TYPES = { "Conv2D", "MatMul", "Add", "ReLU", "Cast", "TransData" }
local TAG = ".dev.profiler_default_tag.0"

local function write_slices(path, pieces)
  local bytes = table.concat(pieces)
  for start = 1, #bytes, SLICE_BYTES do
    local file <close> = assert(io.open(("%s.slice_%d"):format(path, start // SLICE_BYTES), "wb"))
    file:write(bytes:sub(start, start + SLICE_BYTES - 1))
  end
end

local function log(job, type, task, now)
  job.hwts[#job.hwts + 1] = ("<BBI2I2I2I8I4"):pack(
    #job.hwts % 16 << 4 | type,
    0,
    0x6bd3,
    0,
    task.id,
    now,
    task.stream
  ) .. ("\0"):rep(44)
end

local function count_cycles(job, task, ticks)
  local head = ("<BxI2xxI2I8I8I8"):pack(
    #job.aicore % 16 << 4 | 5,
    0x6bd3,
    task.id,
    0,
    ticks * 10,
    0
  )
  local counters = ("<I8I8I8I8I8I8I8I8I4"):pack(
    ticks * 7,
    ticks,
    0,
    ticks // 3,
    12,
    0,
    ticks * 2,
    1,
    task.stream
  )
  job.aicore[#job.aicore + 1] = head .. counters .. ("\0"):rep(28)
end

local function point(job, tag)
  job.now = job.now + math.random(2000)
  job.training[#job.training + 1] = ("<I8I2I2I8"):pack(tag, 1, 500, job.now)
  return job.now
end

-- Each stream runs one task at a time, and the streams overlap.
local function run_step(job, tasks, truth)
  point(job, 20020)
  local start = point(job, 1)
  for first = 1, #tasks, STREAMS do
    for index = first, first + STREAMS - 1 do
      log(job, 0, tasks[index], job.now)
    end
    local began = job.now
    for index = first, first + STREAMS - 1 do
      local task = tasks[index]
      job.now = job.now + math.random(0, task.op and 9000 or 30)
      log(job, 1, task, job.now)
      truth.runs, truth.ticks = truth.runs + 1, truth.ticks + job.now - began
      truth.timed = truth.timed or task.id == 60000 and job.now - began or nil
      if task.op then
        count_cycles(job, task, job.now - began)
        truth.by_type[task.op] = (truth.by_type[task.op] or 0) + job.now - began
      end
    end
  end
  point(job, 2)
  local stop = point(job, 255)
  truth.steps[#truth.steps + 1], job.stop = stop - (job.stop or start), stop
end

-- Times in the result are ticks.
local function generate(path, bytes, seed)
  math.randomseed(seed)
  assert(require("lfs").mkdir(path))
  local job, tasks, names = { hwts = {}, aicore = {}, training = {}, now = 1 << 42 }, {}, {}
  local truth = { runs = 0, ticks = 0, by_type = {}, steps = {} }
  for index = 1, TASKS do
    local task = {
      id = 59500 + index,
      stream = 513 + index % STREAMS,
      op = math.random(6) == 1 and TYPES[math.random(#TYPES)],
    }
    tasks[index], names[#names + 1] =
      task, task.op and ("Default/net/%s-op%d 8 %d 1\n"):format(task.op, index, task.id) or nil
  end
  while 64 * #job.hwts + 128 * #job.aicore < bytes do
    run_step(job, tasks, truth)
  end
  write_slices(path .. "/hwts.log.data.45" .. TAG, job.hwts)
  write_slices(path .. "/aicore.data.43" .. TAG, job.aicore)
  write_slices(path .. "/training_trace.46" .. TAG, job.training)
  write_slices(path .. "/Framework.host.vm.task_desc_info.0", names)
  return truth
end

return {
  generate = generate,
  lutra = "ascend in -o out",
  reference = "ascend/reference/run_ascend.py in out",
  outputs = "out in/*.join",
}
