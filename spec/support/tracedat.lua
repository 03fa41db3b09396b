-- Writes trace.dat files. An event is { ts, cpu, tid, name, value... }, with a value for each field.
local wire = require "spec.support.wire"

local tracedat = {}

local STATES = '{ 0x01, "S" }, { 0x02, "D" }, { 0x04, "T" }, { 0x08, "t" }, { 0x10, "X" }, { 0x20, "Z" }, '
  .. '{ 0x40, "P" }, { 0x80, "I" }'

-- Each has its id, how it is printed, and its fields: a declaration and a format for string.pack, in which
-- W is a long. A field with no format is the rest of the event.
tracedat.EVENTS = {
  print = { 5, '"%s", REC->buf', { "unsigned long ip", "IW" }, { "char buf[]" } },
  bprint = {
    6,
    '"%ps: %s", (void *)REC->ip, REC->fmt',
    { "unsigned long ip", "IW" },
    { "const char * fmt", "IW" },
    { "u32 buf[]" },
  },
  kernel_stack = { 4, '"stack"', { "long size", "iW" }, { "unsigned long caller[]" } },
  sched_switch = {
    300,
    '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d next_prio=%d", '
      .. 'REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state & 255 ? __print_flags(REC->prev_state & 255, "|", '
      .. STATES
      .. ') : "R", REC->prev_state & 256 ? "+" : "", REC->next_comm, REC->next_pid, REC->next_prio',
    { "char prev_comm[16]", "c16" },
    { "pid_t prev_pid", "i4" },
    { "int prev_prio", "i4" },
    { "long prev_state", "iW" },
    { "char next_comm[16]", "c16" },
    { "pid_t next_pid", "i4" },
    { "int next_prio", "i4" },
  },
  sched_waking = {
    301,
    '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu',
    { "char comm[16]", "c16" },
    { "pid_t pid", "i4" },
    { "int prio", "i4" },
    { "int target_cpu", "i4" },
  },
  sched_blocked_reason = {
    302,
    '"blocked"',
    { "pid_t pid", "i4" },
    { "int io_wait", "i4" },
    { "void * caller", "IW" },
  },
  cpu_idle = {
    303,
    '"state=%u cpu_id=%u", REC->state, REC->cpu_id',
    { "u32 state", "I4" },
    { "u32 cpu_id", "I4" },
  },
  mixed = {
    304,
    '"mixed"',
    { "const char * reason", "IW" },
    { "void * page", "IW" },
    { "u8 address[4]", "c4" },
    { "unsigned char blob[40]", "c40" },
  },
  tracing_mark_write = {
    305,
    '"mark"',
    { "int pid", "i4" },
    { "char name[16]", "c16" },
    { "int start", "i4" },
  },
  funcgraph_entry = { 11, '"in"', { "unsigned long func", "IW" }, { "int depth", "i4" } },
  funcgraph_exit = { 10, '"out"', { "unsigned long func", "IW" }, { "int depth", "i4" } },
  sys_enter = { 19, '"in"', { "long id", "iW" }, { "unsigned long args[2]", "c16" } },
  sys_exit = { 18, '"out"', { "long id", "iW" }, { "long ret", "iW" } },
  sys_enter_close = { 21, '"in"', { "int __syscall_nr", "i4" }, { "unsigned int fd", "IW" } },
  sys_exit_close = { 20, '"out"', { "int __syscall_nr", "i4" }, { "long ret", "iW" } },
}

local COMMON = {
  { "unsigned short common_type", "I2" },
  { "unsigned char common_flags", "I1" },
  { "unsigned char common_preempt_count", "I1" },
  { "int common_pid", "i4" },
}

local function field_lines(fields, word, offset)
  local lines = {}
  for index, field in ipairs(fields) do
    local code = (field[2] or ""):gsub("W", word)
    local line = "\tfield:%s;\toffset:%d;\tsize:%d;\tsigned:%d;\n"
    lines[index], offset =
      line:format(field[1], offset, code:packsize(), code:find "^i" or 0), offset + code:packsize()
  end
  return table.concat(lines)
end

function tracedat.format_of(name, word)
  local event = tracedat.EVENTS[name]
  local fields = field_lines(COMMON, word, 0)
    .. "\n"
    .. field_lines({ table.unpack(event, 3) }, word, 8)
  return ("name: %s\nID: %d\nformat:\n%s\nprint fmt: %s\n"):format(name, event[1], fields, event[2])
end

function tracedat.payload_of(event, order, word)
  local described = tracedat.EVENTS[event[4]]
  local bytes = (order .. "I2I1I1i4"):pack(described[1], event.flags or 0, 0, event[3])
  for index = 3, #described do
    local code, value = described[index][2], event[index + 2]
    bytes = bytes .. (code and (order .. code:gsub("W", word)):pack(value) or value)
  end
  bytes = bytes:sub(1, event.cut)
  return bytes .. ("\0"):rep(-#bytes % 4)
end

local function record_of(delta, payload, order)
  local function head(kind, time)
    return (order .. "I4"):pack(order == ">" and kind << 27 | time or time << 5 | kind)
  end
  local extension = delta >> 27 > 0
      and head(30, delta & 0x7ffffff) .. (order .. "I4"):pack(delta >> 27)
    or ""
  delta = extension == "" and delta or 0
  if #payload <= 112 then
    return extension .. head(#payload // 4, delta) .. payload
  end
  return extension .. head(0, delta) .. (order .. "I4"):pack(#payload + 4) .. payload
end

-- The pages of one CPU's events, as a list. An event with `new_page` starts one.
function tracedat.pages(events, cpu, order, word)
  local pages, records, first, last = {}, "", nil, nil
  local function close()
    pages[#pages + 1] = first
      and (order .. "I8I" .. word .. "c" .. 4088 - word):pack(first, #records, records)
  end
  for _, event in ipairs(events) do
    if event[2] == cpu then
      local payload = tracedat.payload_of(event, order, word)
      if not first or event.new_page or #records + #payload + 16 > 4080 then
        close()
        records, first, last = "", event[1], event[1]
      end
      records, last = records .. record_of(event[1] - last, payload, order), event[1]
    end
  end
  close()
  return pages
end

function tracedat.header_page(word)
  return (
    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\tfield: local_t commit;\toffset:8;\tsize:%d;\tsigned:1;\n"
    .. "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n\tfield: char data;\toffset:%d;\tsize:%d;\tsigned:1;\n"
  ):format(word, 8 + word, 4088 - word)
end

function tracedat.six_parts(spec, order, word)
  local function sized(code, text)
    return (order .. "s" .. code):pack(text)
  end
  local function formats(names)
    local texts = { (order .. "I4"):pack(#names) }
    for index, name in ipairs(names) do
      texts[index + 1] = sized(8, (spec.formats or {})[name] or tracedat.format_of(name, word))
    end
    return table.concat(texts)
  end
  local others = {
    "sched_switch",
    "sched_waking",
    "sched_blocked_reason",
    "cpu_idle",
    "mixed",
    "tracing_mark_write",
    table.unpack(spec.more or {}),
  }
  return {
    "header_page\0" .. sized(8, tracedat.header_page(word)) .. "header_event\0" .. sized(8, ""),
    formats { "print", "bprint", "kernel_stack" },
    (order .. "I4"):pack(1) .. "sched\0" .. formats(others),
    sized(4, spec.symbols or ""),
    sized(4, spec.strings or ""),
    sized(8, spec.names or ""),
  }
end

local function padded(bytes)
  return bytes .. ("\0"):rep(-#bytes % 4096)
end

local function version_6(out, spec, order, word, options)
  out = out
    .. table.concat(tracedat.six_parts(spec, order, word))
    .. (order .. "I4"):pack(spec.cpus)
  out = out .. "options  \0" .. options .. "\0\0flyrecord\0"
  local data, start = "", #padded(out .. ("\0"):rep(16 * spec.cpus))
  for cpu = 0, spec.cpus - 1 do
    local pages = table.concat(tracedat.pages(spec, cpu, order, word))
    out, data = out .. (order .. "I8I8"):pack(start + #data, #pages), data .. pages
  end
  return padded(out) .. data
end

local function buffer_section(out, spec, order, word, block)
  local start, entries, body = #out, "", ""
  for cpu = 0, spec.cpus - 1 do
    local pages = tracedat.pages(spec, cpu, order, word)
    for index, page in ipairs(pages) do
      pages[index] = block(page)
    end
    local data = (spec.zlib and (order .. "I4"):pack(#pages) or "") .. table.concat(pages)
    body = body .. ("\0"):rep(-(start + 16 + #body) % 4096)
    entries, body =
      entries .. (order .. "I4I8I8"):pack(cpu, start + 16 + #body, #data), body .. data
  end
  local name, clock = spec.buffer_name or "", spec.clock or "local"
  local option = (order .. "I8zzI4I4"):pack(start, name, clock, 4096, spec.cpus) .. entries
  return out .. (order .. "I2I2I4s8"):pack(3, spec.zlib and 1 or 0, 0, body),
    (order .. "I2s4"):pack(3, option)
end

local function version_7(out, spec, order, word, options)
  local function block(bytes)
    local packed = spec.zlib and wire.zlib(bytes)
    return packed and (order .. "I4I4"):pack(#packed, spec.plain_size or #bytes) .. packed or bytes
  end
  out = out .. (spec.zlib and "zlib\0\0" or "none\0\0")
  local link = #out
  out = out .. ("\0"):rep(8)
  for index, part in ipairs(tracedat.six_parts(spec, order, word)) do
    options = options .. (order .. "I2I4I8"):pack(15 + index, 8, #out)
    out = out .. (order .. "I2I2I4s8"):pack(15 + index, 0, 0, part)
  end
  for _, buffer in ipairs { spec, spec.instance } do
    local option
    out, option = buffer_section(out, buffer, order, word, block)
    options = options .. option
  end
  options = options .. (order .. "I2I4I4I2I4I8"):pack(8, 4, spec.cpus, 0, 8, 0)
  local sections = (order .. "I2I2I4s8I2I2I4s8"):pack(0, 0, 0, options, 15, 0, 0, "\0")
  return out:sub(1, link) .. (order .. "I8"):pack(#out) .. out:sub(link + 9) .. sections
end

-- `spec` lists the events, and may have: cpus, version, order, word, zlib, names, symbols, strings, formats, more,
-- clock (in version 7), options (texts by id), and instance (another list of events, with cpus and buffer_name).
function tracedat.file(spec)
  local order, word, options = spec.order or "<", spec.word or 8, ""
  spec.cpus = spec.cpus or 1
  for id, text in pairs(spec.options or {}) do
    options = options .. (order .. "I2s4"):pack(id, text)
  end
  local start = ("\x17\x08\x44tracing%d\0"):format(spec.version or 6)
    .. (order .. "BBI4"):pack(order == ">" and 1 or 0, word, 4096)
  return (spec.version == 7 and version_7 or version_6)(start, spec, order, word, options)
end

-- A switch between threads whose names are "t" and their tids.
function tracedat.switch(ts, cpu, prev, state, next)
  return { ts, cpu, prev, "sched_switch", "t" .. prev, prev, 120, state, "t" .. next, next, 120 }
end

return tracedat
