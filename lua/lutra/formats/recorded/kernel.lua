-- The tables of a capture that holds a kernel's own pages and format texts. A format adds these:
--
--   _kernel    a lutra.Kernel
--   _runs      a list of its runs of pages
--   _saved     as for recorded/tables
--   _edges     a lutra.Capture, with what the file says beside its pages
local addresses = require "lutra.formats.recorded.addresses"
local layouts = require "lutra.formats.recorded.layouts"
local lutra = require "lutra"
local printk = require "lutra.formats.recorded.printk"
local recorded = require "lutra.formats.recorded.tables"
local ring = require "lutra.formats.recorded.ring"

---What a capture says of the kernel that it was made on.
---@class lutra.Kernel
---@field endian "little"|"big"
---@field word integer # bytes of a long
---@field pages lutra.PageLayout
---@field formats table<integer, string> # their texts, by id
---@field symbols fun(): lutra.Source
---@field strings fun(): lutra.Source # of trace_printk
---@field with_times? fun(records: lutra.Table): lutra.Table # corrects their `ts`
---@field state_of? fun(number: integer): string? # if a switch's format lists no letters
---@field idle_name? string # an expression for the name of an event's CPU's idle thread

---@class lutra.Trace
---@field _kernel lutra.Kernel
---@field _runs lutra.Run[]
---@field _edges lutra.Capture
---@field _ring { records: lutra.Table, pages: lutra.Table }
---@field _layouts table<integer, lutra.KernelLayout|false>
---@field _strings table<integer, string>

---@type table<string, lutra.Maker>
local tables = {}

function tables._symbols(trace)
  return addresses.symbols(trace._kernel.symbols())
end

function tables._strings(trace)
  return addresses.strings(trace._kernel.strings())
end

---@param trace lutra.Trace
---@return lutra.Machine
local function machine_of(trace)
  return {
    endian = trace._kernel.endian,
    word = trace._kernel.word,
    strings = function()
      return trace._strings
    end,
    with_functions = function(rows, address, name)
      return addresses.with_functions(trace._symbols, rows, address, name)
    end,
  }
end

---The `records`, and the `pages` that they lie in.
function tables._ring(trace)
  local kernel = trace._kernel
  local records, pages =
    ring.records(trace, ring.pages(trace, trace._runs, kernel.pages), kernel.pages)
  local head = lutra.record {
    endian = kernel.endian,
    { "kind", "u16", at = 0 },
    { "flags", "u8", at = 2 },
    { "preempt", "u8", at = 3 },
    { "tid", "i32", at = 4 },
  }
  records = kernel.with_times and kernel.with_times(records) or records
  return { records = records:match("raw", head), pages = pages }
end

---Of the events that occur, by id. Only these formats are parsed.
function tables._layouts(trace)
  local found = {}
  for _, id in trace._ring.records:group("kind"):where("kind"):rows() do
    local text = trace._kernel.formats[id]
    found[id] = text and layouts.parse(text) or false
  end
  return found
end

function tables._heads(trace)
  local records, unknown = trace._ring.records, {}
  for id, layout in pairs(trace._layouts) do
    unknown[#unknown + 1] = not layout and id or nil
  end
  local is_unknown = "tid == nil or kind in $unknown"
  local left_out = records:where(is_unknown, { unknown = unknown })
  trace:report {
    kind = "unknown_event",
    message = "records left out because the capture has no format for them",
    rows = left_out,
  }
  if #records == #left_out then
    trace:report { kind = "empty", message = "the trace holds 0 events" }
  end
  local _ = trace._losses -- so that every command warns of them
  return #left_out > 0 and records:where(("not (%s)"):format(is_unknown), { unknown = unknown })
    or records
end

function tables._no_events(trace)
  return trace._heads:head(0)
end

function tables._losses(trace)
  return ring.losses(trace, trace._ring.pages, trace._ring.records, trace._kernel.pages)
end

---A CPU whose last page is damaged lacks its last events.
function tables._capture(trace)
  local edges = trace._edges
  local lasts = trace._ring.pages:group({ "buffer", "cpu" }, "is_cut = last(is_damaged == true)")
  local cut_cpus = lasts:where("is_cut"):values "cpu"
  table.move(edges.cut_cpus or {}, 1, #(edges.cut_cpus or {}), #cut_cpus + 1, cut_cpus)
  return {
    cpus = edges.cpus,
    is_cut = edges.is_cut,
    cut_cpus = cut_cpus,
    is_overwritten = edges.is_overwritten,
  }
end

---Only those in the buffer of a CPU's switches touch the scheduler's tables.
function tables.losses(trace)
  local rows = trace._losses
  if trace._buffers[2] then
    rows = rows:join(trace._switch_buffers, "cpu"):where "buffer == (main or buffer)"
  end
  return rows:select("cpu", "count", "ts"):by_time()
end

---@param machine lutra.Machine
---@param layout lutra.KernelLayout
---@param rows lutra.Table
---@return lutra.Table # with `payload`
local function stack_payloads(machine, layout, rows)
  local word = lutra.pages {
    { size = machine.word, payload = 0 },
    head = { { "any", "u8", at = 0 } },
    least = machine.word,
  }
  local address =
    lutra.record { { "address", "u" .. 8 * machine.word, at = 0 }, endian = machine.endian }
  local stacks = rows:select("ts", "stack = row()")
  local frames = stacks
    :explode(("sub(raw, %d)"):format(layout.fields.caller.at + 1), word)
    :match("raw", address)
    :over(
      "stack",
      ("is_past_end = count(address == 0 or address == 0x%s) > 0"):format(("ff"):rep(machine.word))
    )
    :where "not is_past_end"
  local texts =
    machine.with_functions(frames, "address", "frame"):group("stack", "frames = concat(frame, ',')")
  return stacks:join(texts, "stack"):select "payload = 'caller=' .. (frames or '')"
end

---@param layout lutra.KernelLayout
---@param ... string
---@return boolean
local function has_integers(layout, ...)
  for _, name in ipairs { ... } do
    if not layout.fields[name] or layout.fields[name].form ~= "integer" then
      return false
    end
  end
  return true
end

---@param machine lutra.Machine
---@param layout lutra.KernelLayout
---@return (fun(rows: lutra.Table): lutra.Table)? # for an event whose fields alone would say little
local function own_payloads(machine, layout)
  local fields = layout.fields
  if layout.name == "bprint" and has_integers(layout, "ip", "fmt") and fields.buf then
    return function(rows)
      local read = layouts.read(layout, machine.endian, rows, { ip = "ip", address = "fmt" })
      return printk.with_arguments(machine, read:with("at = $at", fields.buf))
    end
  elseif layout.name == "bputs" and has_integers(layout, "ip", "str") then
    return function(rows)
      return printk.plain(
        machine,
        layouts.read(layout, machine.endian, rows, { ip = "ip", address = "str" })
      )
    end
  elseif layout.name == "function" and has_integers(layout, "ip", "parent_ip") then
    return function(rows)
      local read = layouts.read(layout, machine.endian, rows, { ip = "ip", parent = "parent_ip" })
      read = machine.with_functions(machine.with_functions(read, "ip", "ip"), "parent", "parent")
      return lutra.template("{ip} <-- {parent}"):each(read, "payload")
    end
  elseif layout.name == "kernel_stack" and fields.caller then
    return function(rows)
      return stack_payloads(machine, layout, rows)
    end
  end
end

---A field that points to one of the kernel's strings holds that string.
---@param machine lutra.Machine
---@param layout lutra.KernelLayout
---@param rows lutra.Table
---@param columns table<string, string>
---@return lutra.Table
local function with_fields(machine, layout, rows, columns)
  rows = layouts.read(layout, machine.endian, rows, columns)
  for column, name in pairs(columns) do
    if layout.fields[name].is_string_pointer then
      rows = rows:map(column, column .. ":text", function(address)
        return machine.strings()[address] or ("0x%x"):format(address)
      end)
    end
  end
  return rows
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param tid string # a column
---@param name string # of the column to add
---@return lutra.Table
local function with_saved_names(trace, rows, tid, name)
  local idle = trace._kernel.idle_name or "'swapper/' .. cpu"
  return rows:per({ "tid = " .. tid, "cpu" }, function(threads)
    return threads
      :join(trace._saved, "tid")
      :select(("%s = tid == 0 and %s or name"):format(name, idle))
  end)
end

---@param trace lutra.Trace
---@param id integer
---@param layout lutra.KernelLayout
---@return lutra.EventKind
local function kind_of(trace, id, layout)
  local machine, heads = machine_of(trace), trace._heads
  return {
    id = id,
    name = layout.name,
    events = function()
      return heads:drop("preempt"):where("kind == $id", { id = id })
    end,
    fields = function()
      return layout.fields
    end,
    read = function(rows, columns)
      return with_fields(machine, layout, rows, columns)
    end,
    state_of = layouts.states_of(layout) or trace._kernel.state_of,
    with_functions = function(rows)
      return machine.with_functions(rows, "caller_address", "caller")
    end,
    with_names = function(rows, tid, name)
      return with_saved_names(trace, rows, tid, name)
    end,
    payloads = own_payloads(machine, layout),
  }
end

function tables._kinds(trace)
  local kinds, _ = {}, trace._heads
  for id, layout in pairs(trace._layouts) do
    kinds[#kinds + 1] = layout and kind_of(trace, id, layout) or nil
  end
  table.sort(kinds, function(a, b)
    return a.id < b.id
  end)
  return kinds
end

local kernel = {}

---@param own table<string, lutra.Maker> # a format's
---@return table<string, lutra.Maker> # with all the others
function kernel.tables(own)
  for name, make in pairs(tables) do
    own[name] = make
  end
  return recorded.tables(own)
end

---@param header_page string # the kernel's description of a page
---@return integer? # the bytes of its long
function kernel.word_of(header_page)
  local commit = (layouts.fields(header_page) or {}).commit
  return commit and (commit.size == 4 or commit.size == 8) and commit.size or nil
end

local NAME, PROCESS = lutra.rule "{tid:id} {name}", lutra.rule "{tid:id} {pid:id}"

---@param names lutra.Source # lines of a tid and a name
---@param processes lutra.Source # lines of a tid and a pid
---@return lutra.Table # tid, pid, name
function kernel.saved_threads(names, processes)
  local named = names:match(NAME, { quiet = true }):where "name ~= '<...>'"
  return named
    :concat((processes:match(PROCESS, { quiet = true })))
    :group("tid", { "pid = last(pid)", "name = last(name)" })
end

return kernel
