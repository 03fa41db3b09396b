-- Writes a made-up ftrace capture of a phone, and knows its right totals. One process uses FFRT, in
-- the 4.0 spelling, which the script that `lutra ffrt` replaces can read too.
local CPUS, FFRT_PID = 6, 4100
local LABELS = { "parse_json", "resize", "fetch", "index_photos", "flush_db" }
local NAMES =
  { "RenderService", "OS_IPC_3", "Chrome_IOThread", "io pool 1", "kworker/u12:3", "audio.out" }
local SLICES =
  { "Layout", "Paint", "Binder::Transact code=7", "CommitFrame", "ReadConfig(const char *)" }

local Machine = {}
Machine.__index = Machine

local function new_machine(file, others)
  local machine = setmetatable({
    file = file,
    now = 7200 * 1000000, -- us
    asleep = { { name = "gallery", tid = FFRT_PID, pid = FFRT_PID } },
    cpus = {},
    ready = {},
    blocked = {},
    truth = { bytes = 0, events = 0, switches = 0, running = {}, slices = 0, slice_time = 0 },
    tasks = { count = 0, done = 0, run_time = 0, blocked_time = 0 },
  }, Machine)
  for n = 1, 8 do
    table.insert(
      machine.asleep,
      { name = "ffrtwk/CPU-1-" .. n, tid = FFRT_PID + n, pid = FFRT_PID, worker = true }
    )
  end
  for n = 0, others - 1 do
    local tid = 5000 + n
    table.insert(
      machine.asleep,
      { name = NAMES[n % #NAMES + 1], tid = tid, pid = tid - n % #NAMES }
    )
  end
  for cpu = 0, CPUS - 1 do
    local idle = { name = "swapper/" .. cpu, tid = 0 }
    machine.cpus[cpu + 1] = { number = cpu, idle = idle, thread = idle }
  end
  return machine
end

function Machine:emit(cpu, event, payload)
  local thread = cpu.thread
  self.now = self.now + math.random(1, 40)
  local line = ("%16s-%-7d (%7s) [%03d] d..2 %5d.%06d: %s: %s\n"):format(
    thread.tid == 0 and "<idle>" or thread.name,
    thread.tid,
    thread.pid or "-------",
    cpu.number,
    self.now // 1000000,
    self.now % 1000000,
    event,
    payload
  )
  self.file:write(line)
  self.truth.bytes, self.truth.events = self.truth.bytes + #line, self.truth.events + 1
end

function Machine:mark(cpu, letter, text)
  self:emit(cpu, "tracing_mark_write", ("%s|%d|%s"):format(letter, cpu.thread.pid, text))
end

function Machine:begin_slice(cpu, name)
  self:mark(cpu, "B", "H:" .. name .. " ")
  cpu.thread.open = { self.now, cpu.thread.open }
end

function Machine:end_slice(cpu)
  self:mark(cpu, "E", "")
  self.truth.slices = self.truth.slices + 1
  self.truth.slice_time = self.truth.slice_time + self.now - cpu.thread.open[1]
  cpu.thread.open = cpu.thread.open[2]
end

function Machine:switch(cpu)
  local old, new = cpu.thread, cpu.idle
  if old.tid == 0 or math.random(3) > 1 then
    local index = math.random(#self.asleep)
    new, self.asleep[index] = self.asleep[index], self.asleep[#self.asleep]
    self.asleep[#self.asleep] = nil
    self:emit(
      cpu,
      "sched_wakeup",
      ("comm=%s pid=%d prio=120 target_cpu=%03d"):format(new.name, new.tid, cpu.number)
    )
  end
  local state = old.tid == 0 and "R" or math.random(12) == 1 and "D" or "S"
  local payload =
    "prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=%s next_pid=%d next_prio=120"
  self:emit(cpu, "sched_switch", payload:format(old.name, old.tid, state, new.name, new.tid))
  if old.tid ~= 0 then
    self.truth.running[old.tid] = (self.truth.running[old.tid] or 0) + self.now - cpu.since
    table.insert(self.asleep, old)
  end
  cpu.thread, cpu.since, self.truth.switches = new, self.now, self.truth.switches + 1
end

function Machine:make_ready(cpu)
  local task = table.remove(self.blocked)
  if not task then
    self.tasks.count = self.tasks.count + 1
    task = { gid = self.tasks.count, label = LABELS[math.random(#LABELS)] }
  end
  self:begin_slice(cpu, (task.since and "FFWK|" or "P[" .. task.label .. "]|") .. task.gid)
  self:end_slice(cpu)
  self:mark(cpu, "F", "H:R " .. task.gid)
  table.insert(self.ready, task)
end

function Machine:start_task(cpu)
  local task = table.remove(self.ready, 1)
  self:begin_slice(cpu, ("FFRT::[%s]|%d"):format(task.label, task.gid))
  self.tasks.blocked_time = self.tasks.blocked_time + self.now - (task.since or self.now)
  cpu.thread.task, task.since = task, self.now
end

function Machine:stop_task(cpu)
  local task, blocks = cpu.thread.task, math.random(4) == 1
  self:mark(cpu, "F", (blocks and "H:B " or "H:F ") .. task.gid)
  self.tasks.run_time = self.tasks.run_time + self.now - task.since
  self.tasks.done = self.tasks.done + (blocks and 0 or 1)
  cpu.thread.task, task.since, self.blocked[#self.blocked + 1] =
    nil, self.now, blocks and task or nil
  self:end_slice(cpu)
end

function Machine:step()
  local cpu, roll = self.cpus[math.random(CPUS)], math.random(100)
  local thread = cpu.thread
  if thread.tid == 0 or roll <= 30 then
    self:switch(cpu)
  elseif roll <= 35 then
    self:emit(
      cpu,
      "cpu_frequency",
      ("state=%d cpu_id=%d"):format(math.random(4, 26) * 100000, cpu.number)
    )
  elseif roll <= 50 then
    self:emit(
      cpu,
      "binder_transaction",
      ("transaction=%d dest_proc=%d reply=0"):format(self.truth.events, roll)
    )
  elseif thread.task then
    self:stop_task(cpu)
  elseif thread.worker and #self.ready > 0 then
    self:start_task(cpu)
  elseif thread.pid == FFRT_PID then
    self:make_ready(cpu)
  elseif thread.open and roll > 70 then
    self:end_slice(cpu)
  else
    self:begin_slice(cpu, SLICES[math.random(#SLICES)])
  end
end

-- Times in the result are microseconds.
local function generate(path, bytes, seed, other_threads)
  math.randomseed(seed)
  local file <close> = assert(io.open(path, "wb"))
  local machine = new_machine(file, other_threads or 42)
  file:write "# tracer: nop\n#\n"
  while machine.truth.bytes < bytes do
    machine:step()
  end
  machine.truth.tasks, machine.truth.pid = machine.tasks, FFRT_PID
  return machine.truth
end

return {
  generate = generate,
  lutra = "ffrt -f in -o out",
  reference = "ftrace/reference/ffrt_trace_process.py -f in",
  outputs = "out in_result",
  -- Only the running time of each thread, for lines with a TGID and four flags.
  awk = [=[
    / sched_switch: / {
      at = index($0, ") ["); cpu = substr($0, at + 3, 3); now = substr($0, at + 12, 13) * 1e6
      if (cpu in who) ran[who[cpu]] += now - since[cpu]
      who[cpu] = substr($(NF - 1), 10); since[cpu] = now
    }
    END { for (tid in ran) if (tid != "0") printf "%s %.0f\n", tid, ran[tid] }
  ]=],
}
