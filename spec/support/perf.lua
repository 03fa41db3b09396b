-- Writes perf.data files, as include/uapi/linux/perf_event.h and perf's header.c lay them out.
local host = require "spec.support.host"
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local perf = { KERNEL = -128, USER = -512 }

-- stylua: ignore
local BITS = { ip = 0, tid = 1, time = 2, counters = 4, chain = 5, id = 6, cpu = 7, period = 8, raw = 10,
               user_stack = 13, identifier = 16 }
local USUAL = "identifier ip tid time cpu period chain"

local function padded(text)
  return text .. ("\0"):rep(8 - #text % 8)
end

function perf.words(list)
  return ("<" .. ("i8"):rep(#list)):pack(table.unpack(list))
end

function perf.record(type, misc, body)
  return ("<I4I2I2"):pack(type, misc, 8 + #body) .. body
end

-- An event may have: name, type, config, fields, period, read_format, clock (false for none), max_stack, no_trailers.
local function has(event, field)
  return (" " .. (event.fields or USUAL) .. " "):find(" " .. field .. " ") ~= nil
end

local function attribute_of(event)
  local sample_type = 0
  for field, bit in pairs(BITS) do
    sample_type = sample_type | (has(event, field) and 1 << bit or 0)
  end
  local flags = (event.no_trailers and 0 or 1 << 18) | (event.clock == false and 0 or 1 << 25)
  local head = ("<I4I4i8i8"):pack(event.type or 1, 128, event.config or 0, event.period or 1000)
  local tail = ("<i4c12I2c18"):pack(event.clock or 1, "", event.max_stack or 0, "")
  return head .. ("<i8i8i8c44"):pack(sample_type, event.read_format or 0, flags, "") .. tail
end

local function fields_of(event, item, order)
  local id = 100 + (item.event or 1)
  local values = {
    identifier = perf.words { id },
    id = perf.words { id },
    ip = perf.words { item.ip or 0 },
    tid = ("<i4i4"):pack(item.pid or item.tid or 10, item.tid or item.pid or 10),
    time = perf.words { item.ts or 0 },
    cpu = perf.words { item.cpu or 0 },
    period = perf.words { item.period or 1000 },
    counters = perf.words(item.counters or {}),
    chain = perf.words { #(item.chain or {}) } .. perf.words(item.chain or {}),
    raw = ("<s4"):pack(item.raw or ""),
  }
  return (
    order:gsub("(%S+) ?", function(field)
      return has(event, field) and values[field] or ""
    end)
  )
end

-- Each of these gives an item of a file. `more` may have ts, cpu, pid, tid, event and misc.
local function item_of(type, misc, body, more)
  more = more or {}
  more.type, more.misc, more.body = type, more.misc or misc, body
  return more
end

-- A sample in user space of these addresses, the innermost first, unless `more` has its own chain.
function perf.sample(ts, tid, addresses, more)
  local item = item_of(9, 2, "", more)
  item.ts, item.tid, item.ip = ts, tid, item.ip or addresses[1]
  item.chain = item.chain or { perf.USER, table.unpack(addresses) }
  return item
end

function perf.mmap(ts, pid, start, size, path, more)
  local body = ("<i4i4i8i8i8"):pack(pid, pid, start, size, more and more.offset or 0)
    .. padded(path)
  local item = item_of(1, pid == -1 and 1 or 2, body, more)
  item.ts, item.pid = ts, pid
  return item
end

function perf.comm(ts, pid, tid, name, is_exec)
  return item_of(
    3,
    is_exec and 1 << 13 or 0,
    ("<i4i4"):pack(pid, tid) .. padded(name),
    { ts = ts, pid = pid, tid = tid }
  )
end

function perf.fork(ts, pid, tid, parent)
  return item_of(
    7,
    0,
    ("<i4i4i4i4i8"):pack(pid, parent, tid, parent, ts),
    { ts = ts, pid = pid, tid = tid }
  )
end

function perf.exit(ts, tid)
  return item_of(4, 0, ("<i4i4i4i4i8"):pack(tid, 1, tid, 1, ts), { ts = ts, tid = tid })
end

local SWITCHES = { enters = 0, blocks = 1 << 13, preempted = 3 << 13 }

function perf.switch(ts, tid, how, cpu)
  return item_of(14, SWITCHES[how], "", { ts = ts, tid = tid, cpu = cpu })
end

function perf.lost(ts, cpu, count)
  return item_of(2, 0, perf.words { 101, count }, { ts = ts, cpu = cpu })
end

function perf.other(type, ts, body)
  return item_of(type, 0, body, { ts = ts })
end

perf.ROUND = perf.record(68, 0, "")

-- The events for `perf.tracepoint`, after `cpu-clock`.
local TRACEPOINTS = { "sched_switch", "sched_waking", "print" }

function perf.with_tracepoints(fields)
  local events, numbers = { {} }, {}
  for _, name in ipairs(TRACEPOINTS) do
    local config = tracedat.EVENTS[name][1]
    table.insert(
      events,
      { name = "sched:" .. name, type = 2, config = config, fields = fields or USUAL .. " raw" }
    )
    numbers[name] = #events
  end
  return events, numbers
end

-- Takes an event as spec/support/tracedat does.
function perf.tracepoint(event, addresses, more)
  local item = perf.sample(event[1], more and more.tid or event[3], addresses or {}, more)
  item.cpu, item.raw = event[2], tracedat.payload_of(event, "<", 8)
  item.event = select(2, perf.with_tracepoints())[event[4]]
  return item
end

local function data_of(spec, events)
  local parts = {}
  for index, item in ipairs(spec) do
    local event = events[item.event or 1]
    if type(item) == "string" then
      parts[index] = item
    elseif item.type == 9 then
      local body = fields_of(event, item, "identifier ip tid time id cpu period counters chain raw")
      parts[index] = perf.record(9, item.misc, body .. (item.tail or ""))
    else
      local trailer = event.no_trailers and ""
        or fields_of(event, item, "tid time id cpu identifier")
      parts[index] = perf.record(item.type, item.misc, item.body .. trailer)
    end
  end
  return table.concat(parts)
end

local function features_of(spec, events)
  local features, names = {}, ("<I4I4"):pack(#events, 128)
  for number, event in ipairs(events) do
    names = names
      .. attribute_of(event)
      .. ("<I4s4i8"):pack(1, padded(event.name or "cpu-clock"), 100 + number)
    if event.type == 2 and has(event, "raw") then
      features[1] = "\x17\x08\x44tracing0.6\0\0\8\0\16\0\0"
        .. table.concat(tracedat.six_parts({}, "<", 8))
    end
  end
  features[12] = names
  for bit, body in pairs(spec.features or {}) do
    features[bit] = body or nil
  end
  return features
end

local function pipe_of(events, features, data)
  local out = "PERFILE2" .. perf.words { 16 }
  for number, event in ipairs(events) do
    out = out .. perf.record(64, 0, attribute_of(event) .. perf.words { 100 + number })
  end
  for bit = 2, 255 do
    out = out .. (features[bit] and perf.record(80, 0, perf.words { bit } .. features[bit]) or "")
  end
  if features[1] then
    out = out .. perf.record(66, 0, ("<I4I4"):pack(#features[1], 0)) .. features[1]
  end
  return out .. data
end

-- `spec` lists items, or the bytes of records. It may have `events`, `features` by bit, and `pipe`.
function perf.file(spec)
  local events = spec.events or { {} }
  local data, features = data_of(spec, events), features_of(spec, events)
  if spec.pipe then
    return pipe_of(events, features, data)
  end
  local ids, entries, bits, bodies = "", "", { 0, 0, 0, 0 }, {}
  for number, event in ipairs(events) do
    entries = entries .. attribute_of(event) .. perf.words { 104 + #ids, 8 }
    ids = ids .. perf.words { 100 + number }
  end
  for bit = 0, 255 do
    if features[bit] then
      bits[bit // 64 + 1] = bits[bit // 64 + 1] | 1 << bit % 64
      table.insert(bodies, features[bit])
    end
  end
  local start = 104 + #ids + #entries
  local places, at = "", start + #data + 16 * #bodies
  for _, body in ipairs(bodies) do
    places, at = places .. perf.words { at, #body }, at + #body
  end
  local header =
    perf.words { 104, 144, 104 + #ids, #entries, start, #data, 0, 0, table.unpack(bits) }
  return "PERFILE2" .. header .. ids .. entries .. data .. places .. table.concat(bodies)
end

-- hiperf's feature 192. A file is { path, text address, text offset, { address, size, name }... }.
function perf.hiperf_symbols(files)
  local out = ("<I4"):pack(#files)
  for _, file in ipairs(files) do
    out = out .. ("<s4I4i8i8s4I4"):pack(file[1] .. "\0", 0, file[2], file[3], "\0", #file - 3)
    for index = 4, #file do
      out = out .. ("<i8I4s4"):pack(file[index][1], file[index][2], file[index][3] .. "\0")
    end
  end
  return out
end

-- Small recordings that have every kind of record and feature, for damage and fuzzing.
function perf.assorted()
  local function recording(spec)
    local kernel = { perf.KERNEL, 0xffffffff81000010, perf.USER, 0x1110, 0x1010 }
    for _, item in ipairs {
      perf.mmap(0, -1, 0xffffffff81000000, 0x1000, "[kernel.kallsyms]_text"),
      perf.mmap(0, 10, 0x1000, 0x1000, "/app"),
      perf.comm(1, 10, 10, "app"),
      perf.fork(2, 11, 11, 10),
      perf.sample(3, 11, { 0xffffffff81000010 }, { misc = 1, chain = kernel }),
      perf.sample(4, 10, { 0x1110 }, { chain = { -640, 7 } }),
      perf.switch(5, 10, "blocks"),
      perf.ROUND,
      perf.lost(6, 0, 2),
      perf.switch(7, 10, "enters"),
      perf.other(22, 8, perf.words { 7, 1, 0x1110 }),
      perf.other(17, 8, ("<i8I4I4z"):pack(0xffffffffc0000000, 64, 1, "bpf_go_")),
      perf.exit(9, 11),
      perf.record(71, 0, perf.words { 4 }) .. "more",
    } do
      table.insert(spec, item)
    end
    return perf.file(spec)
  end
  local function scheduled(is_pipe)
    return recording {
      pipe = is_pipe,
      events = perf.with_tracepoints(),
      features = { [7] = ("<I4I4"):pack(2, 2), [29] = ("<I4I4i8i8"):pack(1, 1, 50, 3) },
      perf.tracepoint(tracedat.switch(10, 0, 10, 1, 11), { 0x1110 }),
      perf.tracepoint({ 11, 0, 11, "sched_waking", "t10", 10, 120, 0 }, { 0x1010 }),
      perf.tracepoint(tracedat.switch(12, 0, 11, 0, 10), { 0x1010 }),
    }
  end
  local hiperf = {
    [192] = perf.hiperf_symbols { { "/app", 0, 0, { 0, 0x200, "main" } } },
    [197] = ("<I4I4I4I4I4i8"):pack(1, 10, 0, 1, 5, 0x1010),
  }
  local symbol = wire.message(1, 0x10, 2, 8, 3, "main")
  local kallsyms = perf.record(32769, 0, ("<s4"):pack "ffffffff81000000 T schedule\n")
  local packed = host.shell(
    "zstd -c "
      .. host.quote(host.file(perf.record(9, 2, perf.words { 101, 0x1010, 10, 9, 0, 1, 0 })))
  ).out
  return {
    scheduled(false),
    scheduled(true),
    recording {
      features = hiperf,
      perf.sample(3, 10, { 0x1010 }, { chain = {}, tail = perf.words { 5 } }),
    },
    recording {
      features = { [132] = ("<s4"):pack(wire.message(1, "/app", 2, 2, 4, symbol)) },
      kallsyms,
    },
    recording {
      features = {
        [128] = ("<s4"):pack(("<zI4i8I4i8I4zi8"):pack("/app", 2, 0, 1, 0x10, 8, "main", 0)),
        [129] = "trace_offcpu\0true\0",
      },
    },
    recording { perf.record(81, 0, packed:sub(1, 12)), perf.record(81, 0, packed:sub(13)) },
    host.read(host.sample "stacks/05_mappings.data"),
  }
end

-- Each stack's names from the root, with the number of its rows in `samples` or `waits`.
function perf.folded(trace, rows)
  local paths, counts = {}, {}
  for id, parent, name in trace.stacks:rows("parent", "name") do
    paths[id] = parent and paths[parent] .. ";" .. name or name
  end
  for _, stack in (rows or trace.samples):where("stack"):rows "stack" do
    counts[paths[stack]] = (counts[paths[stack]] or 0) + 1
  end
  return counts
end

return perf
