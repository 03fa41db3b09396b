-- Simulates a machine, and writes what happened as each kernel format would record it.
--
-- A thread runs, and then sleeps or is preempted. A wake-up puts it on an idle CPU if there is one, and a CPU that
-- has nothing to do takes a thread from another's queue.
local captures = require "spec.support.captures"
local ctf = require "spec.support.ctf"
local host = require "spec.support.host"
local htrace = require "spec.support.htrace"
local perf = require "spec.support.perf"
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local machine = {}

local CPUS, THREADS, TICK, TICKS = 4, 14, 20000, 15000
local START = 1000000000

-- Each event has a ts, a cpu, the tid that runs, and one of `switch`, `wake` and `marker`.
local function simulate(seed)
  math.randomseed(seed)
  local events, now, cpus, threads = {}, 0, {}, {}
  local function emit(cpu, event)
    now = now + 1000
    event.ts, event.cpu, event.tid = now, cpu.number, cpu.thread and cpu.thread.tid or 0
    events[#events + 1] = event
  end
  local function take_next(cpu)
    local donor = cpu
    for _, other in ipairs(cpus) do
      donor = #cpu.queue == 0 and #other.queue > #donor.queue and other.thread and other or donor
    end
    return table.remove(donor.queue, 1)
  end
  local function switch(cpu, state)
    local old, new = cpu.thread, take_next(cpu)
    emit(cpu, { switch = { state = state, to = new and new.tid or 0 } })
    if old and state == "R" then
      table.insert(cpu.queue, old)
    elseif old then
      old.wakes_at = now + TICK * math.random(2, 60) * math.random(1, 5)
    end
    cpu.thread = new
    if new then
      new.cpu = cpu
    end
  end
  local function wake(thread)
    local waker, target = cpus[math.random(CPUS)], thread.cpu
    emit(waker, { wake = { tid = thread.tid, target = target.number } })
    for _, cpu in ipairs(cpus) do
      target = target.thread and not cpu.thread and #cpu.queue == 0 and cpu or target
    end
    thread.wakes_at = nil
    table.insert(target.queue, thread)
  end
  local function run(cpu)
    local thread, roll = cpu.thread, math.random(100)
    if not thread then
      return #cpu.queue > 0 and switch(cpu, "R")
    elseif roll <= 4 then
      switch(cpu, "S")
    elseif roll <= 6 and #cpu.queue > 0 then
      switch(cpu, "R")
    elseif roll > 94 then
      local begins = thread.depth == 0 or thread.depth < 3 and math.random(2) == 1
      thread.depth = thread.depth + (begins and 1 or -1)
      emit(cpu, { marker = begins and "work " .. thread.depth or "" })
    end
  end
  for number = 1, CPUS do
    cpus[number] = { number = number - 1, queue = {} }
  end
  for tid = 1, THREADS do
    threads[tid] = { tid = tid, depth = 0, wakes_at = tid * TICK, cpu = cpus[tid % CPUS + 1] }
  end
  for tick = 1, TICKS do
    now = math.max(now, tick * TICK)
    for _, thread in ipairs(threads) do
      if thread.wakes_at and thread.wakes_at <= now then
        wake(thread)
      end
    end
    for _, cpu in ipairs(cpus) do
      run(cpu)
    end
  end
  return events
end

-- A thread's name does not depend on the id that a disguise gives it.
local function each(events, disguise, write)
  local function id(tid)
    return tid == 0 and 0 or (disguise.id or tonumber)(100 + tid)
  end
  for _, event in ipairs(events) do
    local ts, tid, name = START + event.ts + (disguise.shift or 0), id(event.tid), "t" .. event.tid
    if event.switch and write.switch then
      local to = event.switch.to
      write.switch(ts, event.cpu, tid, name, event.switch.state, id(to), "t" .. to)
    elseif event.wake and write.wake then
      write.wake(ts, event.cpu, tid, id(event.wake.tid), "t" .. event.wake.tid, event.wake.target)
    elseif event.marker and write.marker then
      write.marker(ts, event.cpu, tid, event.marker == "" and "E|1" or "B|1|" .. event.marker)
    end
  end
end

local WRITERS = {}

function WRITERS.ftrace(events, disguise)
  local lines = { ("# entries-in-buffer/entries-written: 1/1   #P:%d\n"):format(CPUS) }
  local function line(ts, cpu, tid, text, ...)
    local head = ("task-%d [%03d] .... %d.%09d: "):format(
      tid,
      cpu,
      ts // 1000000000,
      ts % 1000000000
    )
    lines[#lines + 1] = head .. text:format(...) .. "\n"
  end
  each(events, disguise, {
    switch = function(ts, cpu, tid, name, state, to, to_name)
      local text =
        "sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=%s next_pid=%d next_prio=120"
      line(ts, cpu, tid, text, name, tid, state, to_name, to)
    end,
    wake = function(ts, cpu, tid, woken, name, target)
      line(
        ts,
        cpu,
        tid,
        "sched_waking: comm=%s pid=%d prio=120 target_cpu=%03d",
        name,
        woken,
        target
      )
    end,
    marker = function(ts, cpu, tid, text)
      line(ts, cpu, tid, "tracing_mark_write: %s", text)
    end,
  })
  return host.file(table.concat(lines))
end

local STATES = { R = 0, S = 1 }

local function records_of(events, disguise)
  local records = { cpus = CPUS }
  each(events, disguise, {
    switch = function(ts, cpu, tid, name, state, to, to_name)
      table.insert(
        records,
        { ts, cpu, tid, "sched_switch", name, tid, 120, STATES[state], to_name, to, 120 }
      )
    end,
    wake = function(ts, cpu, tid, woken, name, target)
      table.insert(records, { ts, cpu, tid, "sched_waking", name, woken, 120, target })
    end,
    marker = function(ts, cpu, tid, text)
      table.insert(records, { ts, cpu, tid, "print", 0, text .. "\n\0" })
    end,
  })
  return records
end

function WRITERS.tracedat(events, disguise)
  local records = records_of(events, disguise)
  if disguise.stated_shift then -- as by trace-cmd record -C mono --ts-offset
    records.version, records.clock = 7, "mono"
    records.options = { [7] = disguise.stated_shift .. "\0" }
  end
  return host.file(tracedat.file(records))
end

function WRITERS.hitrace(events, disguise)
  local records, formats = records_of(events, disguise), {}
  for index, name in ipairs { "sched_switch", "sched_waking", "print" } do
    formats[index] = tracedat.format_of(name, 8)
  end
  local segments = { { 1, table.concat(formats) }, { 30, tracedat.header_page(8) } }
  for cpu = 0, CPUS - 1 do
    table.insert(segments, { 4 + cpu, table.concat(tracedat.pages(records, cpu, "<", 8)) })
  end
  return host.file(captures.hitrace(segments))
end

-- A recorder reads each CPU's buffer in turn, every so often.
local function in_rounds(period, flush)
  local buffers, round = {}, nil
  local function flush_all()
    for cpu = 0, CPUS - 1 do
      if buffers[cpu] then
        flush(cpu, buffers[cpu])
      end
    end
    buffers = {}
  end
  return function(ts, cpu, event)
    if round ~= ts // period then
      flush_all()
      round = ts // period
    end
    buffers[cpu] = buffers[cpu] or {}
    table.insert(buffers[cpu], event)
  end,
    flush_all
end

-- The pipe form has the events' formats first, so a part of it can be read. Every switch has a stack.
function WRITERS.perf(events, disguise)
  local spec = {
    pipe = true,
    events = perf.with_tracepoints(),
    features = { [7] = ("<I4I4"):pack(CPUS, CPUS) },
  }
  local add, finish = in_rounds(30000000, function(_, list)
    table.move(list, 1, #list, #spec + 1, spec)
  end)
  for _, record in ipairs(records_of(events, disguise)) do
    add(record[1], record[2], perf.tracepoint(record, { 0x1000 }))
  end
  finish()
  return host.file(perf.file(spec))
end

function WRITERS.perfetto(events, disguise)
  local packets = { wire.system "5.10.1" }
  if (disguise.stated_shift or 0) ~= 0 then -- its own clock is the monotonic one, and its events are on boot
    table.insert(packets, wire.snapshot(3, 6, 1000, 3, 1000 + disguise.stated_shift))
  end
  local add, finish = in_rounds(30000000, function(cpu, list)
    table.insert(packets, wire.bundle(cpu, table.concat(list)) .. wire.SYNC)
  end)
  each(events, disguise, {
    switch = function(ts, cpu, tid, name, state, to, to_name)
      add(
        ts,
        cpu,
        wire.event(ts, tid, 4, 1, name, 2, tid, 3, 120, 4, STATES[state], 5, to_name, 6, to, 7, 120)
      )
    end,
    wake = function(ts, cpu, tid, woken, name, target)
      add(ts, cpu, wire.event(ts, tid, 20, 1, name, 2, woken, 3, 120, 5, target))
    end,
    marker = function(ts, cpu, tid, text)
      add(ts, cpu, wire.event(ts, tid, 3, 2, text .. "\n"))
    end,
  })
  finish()
  return host.file(table.concat(packets))
end

function WRITERS.htrace(events, disguise)
  local shift, clock, header = disguise.stated_shift or 0, "boot", {}
  if shift ~= 0 then -- its own clock is the monotonic one, and its header ties that to boot
    clock, header = "mono", { boot = 1000, mono = 1000 + shift }
  end
  local messages = { htrace.kernel(htrace.statistics(0, clock, { 0, 0, 0, 0 })) }
  local add, finish = in_rounds(30000000, function(cpu, list)
    for first = 1, #list, 60 do -- about a page
      local page = table.concat(list, "", first, math.min(first + 59, #list))
      table.insert(messages, htrace.kernel(htrace.bundle(cpu, page)))
    end
  end)
  local function record(ts, cpu, tid, ...)
    add(ts, cpu, htrace.event(ts + shift, { tid }, ...))
  end
  each(events, disguise, {
    switch = function(ts, cpu, tid, name, state, to, to_name)
      record(
        ts,
        cpu,
        tid,
        2417,
        1,
        name,
        2,
        tid,
        3,
        120,
        4,
        STATES[state],
        5,
        to_name,
        6,
        to,
        7,
        120
      )
    end,
    wake = function(ts, cpu, tid, woken, name, target)
      record(ts, cpu, tid, 2422, 1, name, 2, woken, 3, 120, 5, target)
    end,
    marker = function(ts, cpu, tid, text)
      record(ts, cpu, tid, 1109, 2, text .. "\n")
    end,
  })
  finish()
  return host.file(htrace.section(table.concat(messages), header))
end

local KERNEL_METADATA = ctf.metadata({
  {
    "sched_switch",
    "string prev_comm; u32 prev_tid; u32 prev_prio; u32 prev_state; string next_comm; u32 next_tid; u32 next_prio;",
  },
  { "sched_waking", "string comm; u32 tid; u32 prio; u32 target_cpu;" },
}, 'domain = "kernel"; tracer_name = "lttng-modules";')

local PROGRAM_METADATA = ctf.metadata({
  { "lttng_ust_cyg_profile_fast:func_entry", "string addr;" },
  { "lttng_ust_cyg_profile_fast:func_exit", "u8 unused;" },
}, 'domain = "ust"; tracer_name = "lttng-ust";')

-- Gives functions that add an event to one tracer's files, and that finish them.
local function ctf_tracer(files, folder, metadata, disguise)
  local sequences = {}
  if disguise.stated_shift then
    metadata = ctf.with_clock(metadata, "monotonic", ("offset = %d;"):format(disguise.stated_shift))
  end
  return in_rounds(30000000, function(cpu, list)
    local path = folder .. "channel_" .. cpu
    list.cpu, list.sequence, sequences[cpu] = cpu, sequences[cpu] or 0, (sequences[cpu] or 0) + 1
    files[path], files[folder .. "metadata"] = (files[path] or "") .. ctf.packet(list), metadata
  end)
end

local function ctf_kernel(files, folder, events, disguise)
  local add, finish = ctf_tracer(files, folder, KERNEL_METADATA, disguise)
  each(events, disguise, {
    switch = function(ts, cpu, tid, name, state, to, to_name)
      add(
        ts,
        cpu,
        ctf.event(0, ts, tid, "zI4I4I4zI4I4", name, tid, 20, STATES[state], to_name, to, 20)
      )
    end,
    wake = function(ts, cpu, tid, woken, name, target)
      add(ts, cpu, ctf.event(1, ts, tid, "zI4I4I4", name, woken, 20, target))
    end,
  })
  finish()
  return files
end

function WRITERS.ctf(events, disguise)
  return ctf.folder(ctf_kernel({}, "", events, disguise))
end

-- A session of LTTng that also traces the program, whose markers are calls of functions.
function WRITERS.ctf_session(events, disguise)
  local files = ctf_kernel({}, "kernel/", events, disguise)
  local add, finish = ctf_tracer(files, "ust/", PROGRAM_METADATA, disguise)
  each(events, disguise, {
    marker = function(ts, cpu, tid, text)
      local name = text:match "^B|1|(.*)"
      if name then
        add(ts, cpu, ctf.event(0, ts, tid, "z", name))
      else
        add(ts, cpu, ctf.event(1, ts, tid, "B", 0))
      end
    end,
  })
  finish()
  return ctf.folder(files)
end

local function chosen(events, disguise)
  local kept = {}
  for _, event in ipairs(events) do
    local half, ts = event.marker and "markers" or "kernel", START + event.ts
    local is_in_time = ts >= (disguise.from or ts) and ts <= (disguise.to or ts)
    if half == (disguise.only or half) and is_in_time then
      table.insert(kept, event)
    end
  end
  return kept
end

-- Gives a function that writes one simulation in that format. It takes a disguise, with any of:
--   shift, id      what to add to the times, and a function that changes ids
--   stated_shift   the same as `shift`, but the file says so, by its clocks; only some formats can
--   only           "markers" or "kernel": which events to keep
--   from, to       the times between which to keep them, before any shift
function machine.recorded_as(format, seed)
  local events
  return function(disguise)
    events, disguise = events or simulate(seed), disguise or {}
    return WRITERS[format](chosen(events, disguise), disguise)
  end
end

return machine
