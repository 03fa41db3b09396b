-- Writes a made-up listing of a remote PoCL run, and knows its right totals.
local WORK = { "write_buffer", "fill_buffer", "ndrange_kernel", "ndrange_kernel", "read_buffer" }
local KERNELS = { "saxpy", "blur3", "mandel", "row_sum" }

local function emit(run, name, form, ...)
  local gap = math.random(200, 20000)
  run.now, run.events = run.now + gap, run.events + 1
  run.file:write(
    ("[%d.%09d] (+0.%09d) box %s: { cpu_id = %d }, { %s }\n"):format(
      run.now // 1000000000,
      run.now % 1000000000,
      gap,
      name,
      math.random(0, 3),
      form:format(...)
    )
  )
  return run.now
end

local function status(run, command, value)
  local form = "event_id = 0x%X, evt_status = 0x%X, dev_id = 0x0, queue_id = 0x4, %s"
  local detail = command.kernel and ('kernel_id = 0xA, kernel_name = "%s"'):format(command.kernel)
    or "obj_id = 0x6"
  return emit(run, "pocl_trace:" .. command.name, form, command.id, value, detail)
end

local function message(run, command, name, value)
  local form =
    "msg_id = 0x%X, event_id = 0x%X, local_did = 0x0, remote_did = 0x0, type = 0x1A, status = 0x%X"
  emit(run, "pocl_trace:" .. name, form, command.id + 2000, command.id, value)
end

local function execute(run, command)
  status(run, command, 2)
  local start = status(run, command, 1)
  message(run, command, "msg_sent", 0)
  message(run, command, "msg_sent", 1)
  local form = "msg_id = 0x%X, dev_id = 0x0, queue_id = 0x%X, type = 26"
  emit(run, "pocld_trace:msg_received", form, command.id + 2000, 4)
  emit(run, "pocld_trace:msg_sent", form, command.id + 2000, 0)
  for value = 0, 2 do
    message(run, command, "msg_received", value)
  end
  local name = command.kernel or command.name
  run.running[name] = (run.running[name] or 0) + status(run, command, 0) - start
end

local function generate(path, bytes, seed)
  math.randomseed(seed)
  local file <close> = assert(io.open(path, "wb"))
  local run = { file = file, now = 1700000000 * 1000000000, events = 0, commands = 0, running = {} }
  emit(run, "pocl_trace:create_queue", "context_id = 0x2, queue_id = 0x4")
  while file:seek() < bytes do
    local batch = {}
    for index = 1, math.random(8) do
      local name = WORK[math.random(#WORK)]
      run.commands = run.commands + 1
      batch[index] = {
        id = run.commands,
        name = name,
        kernel = name == "ndrange_kernel" and KERNELS[math.random(#KERNELS)],
      }
      status(run, batch[index], 3)
    end
    for _, command in ipairs(batch) do
      execute(run, command)
    end
  end
  return run
end

return {
  generate = generate,
  lutra = "pocl in -o out",
  reference = "pocl/reference/babel_parse.py in -o out",
  outputs = "out",
}
