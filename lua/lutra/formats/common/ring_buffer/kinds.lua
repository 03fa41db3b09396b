-- The kinds of event in a ring buffer, and how to read the fields and the text of each.
local event_formats = require "lutra.formats.common.ring_buffer.event_formats"
local lutra = require "lutra"
local printk = require "lutra.formats.common.ring_buffer.printk"

---@param machine lutra.Machine
---@param layout lutra.KernelLayout
---@param rows lutra.Table
---@return lutra.Table # for each of their frames, the leaf first: the `stack`, which is a row's number, and the `frame`
local function frames_of(machine, layout, rows)
  local word = lutra.pages {
    { size = machine.word, payload = 0 },
    head = { { "any", "u8", at = 0 } },
    least = machine.word,
  }
  local address =
    lutra.record { { "address", "u" .. 8 * machine.word, at = 0 }, endian = machine.endian }
  local stacks = rows:select("ts", "stack = row()")
  local all_ones = "0x" .. ("ff"):rep(machine.word) -- ends a stack, as 0 does
  local frames = stacks
    :explode(("sub(raw, %d)"):format(layout.fields.caller.at + 1), word)
    :match("raw", address)
    :over("stack", ("is_past_end = count(address == 0 or address == %s) > 0"):format(all_ones))
    :where "not is_past_end"
  return machine.with_functions(frames, "address", "frame")
end

---@param machine lutra.Machine
---@param layout lutra.KernelLayout
---@param rows lutra.Table
---@return lutra.Table # with `payload`
local function stack_payloads(machine, layout, rows)
  local texts = frames_of(machine, layout, rows):group("stack", "frames = concat(frame, ',')")
  return rows
    :select("stack = row()")
    :join(texts, "stack")
    :select "payload = 'caller=' .. (frames or '')"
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
      local read = event_formats.read(layout, machine.endian, rows, { ip = "ip", address = "fmt" })
      return printk.with_arguments(machine, read:with("at = $at", fields.buf))
    end
  elseif layout.name == "bputs" and has_integers(layout, "ip", "str") then
    return function(rows)
      return printk.plain(
        machine,
        event_formats.read(layout, machine.endian, rows, { ip = "ip", address = "str" })
      )
    end
  elseif layout.name == "function" and has_integers(layout, "ip", "parent_ip") then
    return function(rows)
      local read =
        event_formats.read(layout, machine.endian, rows, { ip = "ip", parent = "parent_ip" })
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
  rows = event_formats.read(layout, machine.endian, rows, columns)
  for column, name in pairs(columns) do
    if layout.fields[name].is_string_pointer then
      rows = rows:map(column, column .. ":text", function(address)
        return machine.strings()[address] or ("0x%x"):format(address)
      end)
    end
  end
  return rows
end

---@param machine lutra.Machine
---@param rows lutra.Table # with `cpu`
---@param tid string # a column
---@param name string # of the column to add
---@return lutra.Table
local function with_saved_names(machine, rows, tid, name)
  return rows:per({ "tid = " .. tid, "cpu" }, function(threads)
    return threads:join(machine.threads, "tid"):select(
      { [name] = "if tid == 0 and cpu then $idle .. cpu else name end" },
      { idle = machine.idle_prefix }
    )
  end)
end

---@param machine lutra.Machine
---@param id integer
---@param layout lutra.KernelLayout
---@param records lutra.Table # of every kind
---@return lutra.EventKind
return function(machine, id, layout, records)
  local frames
  if layout.name == "kernel_stack" and layout.fields.caller then
    function frames(rows)
      return frames_of(machine, layout, rows)
    end
  end
  return {
    id = id,
    name = layout.name,
    events = function()
      return records:drop("preempt"):where("kind == $id", { id = id })
    end,
    fields = function()
      return layout.fields
    end,
    read = function(rows, columns)
      return with_fields(machine, layout, rows, columns)
    end,
    state_of = event_formats.states_of(layout) or machine.state_of,
    with_functions = function(rows)
      return machine.with_functions(rows, "caller_address", "caller")
    end,
    with_names = function(rows, tid, name)
      return with_saved_names(machine, rows, tid, name)
    end,
    payloads = own_payloads(machine, layout),
    frames = frames,
  }
end
