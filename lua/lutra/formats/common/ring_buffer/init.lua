-- A format whose files hold a kernel's own ring buffers and event formats, as trace.dat and hitrace's do. The format
-- only finds those parts in its file; `ring_buffer.format` does the rest.
local addresses = require "lutra.formats.common.ring_buffer.addresses"
local binary = require "lutra.formats.common.binary"
local call_stacks = require "lutra.formats.common.call_stacks"
local event_formats = require "lutra.formats.common.ring_buffer.event_formats"
local ffrt = require "lutra.formats.common.ffrt"
local headline = require "lutra.formats.common.headline"
local kernel_tables = require "lutra.formats.common.kernel_tables"
local lutra = require "lutra"
local new_kernel = require("lutra.formats.common.kernel").new
local new_kind = require "lutra.formats.common.ring_buffer.kinds"
local ring = require "lutra.formats.common.ring_buffer.pages"
local typed = require "lutra.formats.common.binary.typed"

---The parts of such a file.
---@class lutra.RingFile
---@field endian "little"|"big"
---@field word integer # bytes of the kernel's long
---@field page_layout? lutra.PageLayout
---@field runs? lutra.Run[] # where the pages are
---@field records? lutra.Table # ts, cpu and `raw` of each event, if the file has them without pages
---@field losses? lutra.Table # with those: cpu, count, ts
---@field buffers string[] # their names
---@field formats table<integer, string> # the text of each event's format, by id
---@field symbols fun(): lutra.Source # as in /proc/kallsyms
---@field strings fun(): lutra.Source # as in tracefs's printk_formats
---@field threads lutra.Table # from `ring_buffer.saved_threads`
---@field capture lutra.Capture # what the file says beside its pages
---@field facts lutra.Fact[] # more for `summary`
---@field architecture? string # as `uname -m` prints it
---@field with_times? fun(records: lutra.Table): lutra.Table # corrects their `ts`
---@field ties? fun(): lutra.Tie[] # of those times, if the file names its clock
---@field state_of? lutra.StateNamer # if a switch's format lists no letters
---@field idle_prefix? string # before its CPU's number in the name of an idle thread

---What is needed to read an event's fields, besides its format.
---@class lutra.Machine
---@field endian "little"|"big"
---@field word integer
---@field strings fun(): table<integer, string> # by address
---@field with_functions fun(rows: lutra.Table, address: string, name: string): lutra.Table
---@field threads lutra.Table
---@field state_of? lutra.StateNamer
---@field idle_prefix string

---@class lutra.RingEvents: lutra.BinaryEvents
---@field records lutra.Table # every event: ts, buffer, cpu, kind, flags, preempt, tid
---@field losses lutra.Table # buffer, cpu, count, ts
---@field capture lutra.Capture

local ring_buffer = {}

---@param header_page string # the kernel's description of a page
---@return integer? # the bytes of its long
function ring_buffer.word_of(header_page)
  local commit = (event_formats.fields(header_page) or {}).commit
  if commit and (commit.size == 4 or commit.size == 8) then
    return commit.size
  end
end

local NAME, PROCESS = lutra.rule "{tid:id} {name}", lutra.rule "{tid:id} {pid:id}"

---@param names lutra.Source # lines of a tid and a name
---@param processes lutra.Source # lines of a tid and a pid
---@return lutra.Table # tid, pid, name
function ring_buffer.saved_threads(names, processes)
  local named = names:match(NAME, { quiet = true }):where "name ~= '<...>'"
  return named
    :concat((processes:match(PROCESS, { quiet = true })))
    :group("tid", { "pid = last(pid)", "name = last(name)" })
end

---@param file lutra.RingFile
---@param records lutra.Table
---@return lutra.Table # with their final times, and the fields that every event starts with
local function with_heads(file, records)
  local head = lutra.record {
    endian = file.endian,
    { "kind", "u16", at = 0 },
    { "flags", "u8", at = 2 },
    { "preempt", "u8", at = 3 },
    { "tid", "i32", at = 4 },
  }
  if file.with_times then
    records = file.with_times(records)
  end
  return records:match("raw", head)
end

---Parses only the formats of the events that occur.
---@param trace lutra.Trace
---@param file lutra.RingFile
---@param machine lutra.Machine
---@param records lutra.Table
---@return lutra.Table # the records that have a format
---@return lutra.EventKind[]
local function known_records(trace, file, machine, records)
  local ids, layouts, unknown = {}, {}, {}
  for _, id in records:group("kind"):where("kind"):sort("kind"):rows() do
    layouts[id] = event_formats.parse(file.formats[id] or "")
    if layouts[id] then
      table.insert(ids, id)
    else
      table.insert(unknown, id)
    end
  end
  local is_unknown, params = "tid == nil or kind in $unknown", { unknown = unknown }
  local left_out = records:where(is_unknown, params)
  trace:report {
    kind = "unknown_event",
    message = "records left out because the capture has no format for them",
    rows = left_out,
  }
  if #left_out > 0 then
    records = records:where(("not (%s)"):format(is_unknown), params)
  end
  local kinds = {}
  for index, id in ipairs(ids) do
    kinds[index] = new_kind(machine, id, layouts[id], records)
  end
  return records, kinds
end

---A CPU whose last page is damaged lacks its last events.
---@param stated lutra.Capture
---@param all_pages lutra.Table
---@return lutra.Capture
local function with_damage(stated, all_pages)
  local lasts = all_pages:group({ "buffer", "cpu" }, "is_cut = last(is_damaged == true)")
  local cut_cpus = lasts:where("is_cut"):values "cpu"
  for _, cpu in ipairs(stated.cut_cpus or {}) do
    table.insert(cut_cpus, cpu)
  end
  return {
    cpus = stated.cpus,
    is_cut = stated.is_cut,
    cut_cpus = cut_cpus,
    is_overwritten = stated.is_overwritten,
  }
end

---@param trace lutra.Trace
---@param file lutra.RingFile
---@param machine lutra.Machine
---@return lutra.RingEvents
local function read_pages(trace, file, machine)
  local layout = assert(file.page_layout)
  local all_records, all_pages = ring.records(trace, ring.read(trace, file.runs, layout), layout)
  all_records = with_heads(file, all_records)
  local records, kinds = known_records(trace, file, machine, all_records)
  if #records == 0 then
    trace:report { kind = "empty", message = "the trace holds 0 events" }
  end
  local events = {
    kinds = kinds,
    records = records,
    none = records:head(0),
    buffers = file.buffers,
    losses = ring.losses(trace, all_pages, all_records, layout),
    capture = with_damage(file.capture, all_pages),
  }
  if #file.buffers > 1 then
    events.main_buffers = typed.main_buffers(kinds, events.none)
  end
  return events
end

---@param trace lutra.Trace
---@param file lutra.RingFile
---@param machine lutra.Machine
---@return lutra.RingEvents
local function read_events(trace, file, machine)
  if not file.records then
    return read_pages(trace, file, machine)
  end
  local records, kinds = known_records(trace, file, machine, with_heads(file, file.records))
  return {
    kinds = kinds,
    records = records,
    none = records:head(0),
    buffers = file.buffers,
    losses = file.losses,
    capture = file.capture,
  }
end

---@param file_of fun(trace: lutra.Trace): lutra.RingFile
---@return fun(trace: lutra.Trace): lutra.RingEvents
local function cached_events(file_of)
  -- These may be large, and few questions need them.
  local symbols_of = lutra.cached(function(trace)
    return addresses.symbols(file_of(trace).symbols())
  end)
  local strings_of = lutra.cached(function(trace)
    return addresses.strings(file_of(trace).strings())
  end)
  return lutra.cached(function(trace)
    local file = file_of(trace)
    return read_events(trace, file, {
      endian = file.endian,
      word = file.word,
      threads = file.threads,
      state_of = file.state_of,
      idle_prefix = file.idle_prefix or "swapper/",
      strings = function()
        return strings_of(trace)
      end,
      with_functions = function(rows, address, name)
        return addresses.with_functions(symbols_of(trace), rows, address, name)
      end,
    })
  end)
end

---@param kernel lutra.Kernel
---@param file_of fun(trace: lutra.Trace): lutra.RingFile
---@param events_of fun(trace: lutra.Trace): lutra.RingEvents
---@return table<string, lutra.Maker>
local function tables_of(kernel, file_of, events_of)
  local tables = kernel_tables(kernel)

  local active_threads = lutra.cached(function(trace)
    return events_of(trace).records:group("tid"):concat(kernel:switched_threads(trace)):group "tid"
  end)

  function tables.threads(trace)
    return kernel:threads(trace, file_of(trace).threads, active_threads(trace))
  end

  function tables.events(trace)
    local writers = binary.writers(trace, kernel, file_of(trace).threads, active_threads(trace))
    return binary.events(trace, kernel, events_of(trace), writers)
  end

  function tables.markers(trace)
    return binary.markers(trace, kernel, events_of(trace))
  end

  call_stacks.add_tables(tables, function(trace)
    return require "lutra.formats.common.ring_buffer.stacks"(trace, kernel, events_of(trace))
  end)

  function tables.function_events(trace)
    return binary.function_events(trace, kernel)
  end

  ---Only a loss in the buffer that has a CPU's switches touches the scheduler's tables.
  function tables.losses(trace)
    local events = events_of(trace)
    local rows = events.losses
    if events.main_buffers then
      rows = rows:join(events.main_buffers, "cpu"):where "not main or buffer == main"
    end
    return rows:select("cpu", "count", "ts"):by_time()
  end

  return tables
end

---@param read fun(trace: lutra.Trace): lutra.RingFile
---@return table # what the format's `module` returns
---@return lutra.Kernel
function ring_buffer.format(read)
  local file_of = lutra.cached(read)
  local events_of = cached_events(file_of)
  local kernel = new_kernel {
    events = function(trace, group)
      return typed.read(events_of(trace), group)
    end,
    times = function(trace)
      return events_of(trace).records
    end,
    capture = function(trace)
      return events_of(trace).capture
    end,
    machine = function(trace)
      return file_of(trace).architecture
    end,
    names = function(trace)
      return file_of(trace).threads
    end,
  }
  return {
    models = { "kernel", "markers", ffrt.model, "system", "function_graph", "stacks" },
    tables = tables_of(kernel, file_of, events_of),
    fields = function(trace, events)
      return binary.fields(events_of(trace).kinds, events)
    end,
    headline = function(trace, of_models)
      local facts, more = headline(trace, #kernel.cpu_spans(trace), of_models), file_of(trace).facts
      return table.move(more, 1, #more, #facts + 1, facts)
    end,
    span = function(trace)
      return kernel:span(trace)
    end,
    clocks = function(trace)
      local ties = file_of(trace).ties
      if ties then
        return ties()
      end
      return {}
    end,
  },
    kernel
end

return ring_buffer
