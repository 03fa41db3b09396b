-- The report of `lutra ascend`: every record, in the "simple" tables of Python's tabulate.
local lutra = require "lutra"

---A heading, a template for the cell, and `text` if the cell is not a number.
---@alias lutra.ReportColumn { [1]: string, [2]: string, text?: boolean }

---@class lutra.ReportTable
---@field [integer] lutra.ReportColumn
---@field where? string

local COUNTERS = {
  "PMU events",
  "({counter1}, {counter2}, {counter3}, {counter4}, {counter5}, {counter6}, {counter7}, {counter8})",
  text = true,
}
local TYPE, CNT, STREAM =
  { "Type", "{type_name}", text = true }, { "cnt", "{cnt}" }, { "Stream ID", "{stream}" }
local CORE, BLOCK, TASK =
  { "Core ID", "{core}" }, { "Block ID", "{block}" }, { "Task ID", "{task}" }
local HWTS_TYPES =
  { [0] = "Start of task", "End of task", "Start of block", "End of block", "Block PMU" }

-- stylua: ignore
---@class lutra.ReportSection
---@field kind string
---@field title string
---@field prepare? fun(rows: lutra.Table): lutra.Table
---@field [integer] lutra.ReportTable

---@type lutra.ReportSection[]
local SECTIONS = {
  {
    kind = "runtime",
    title = "====================first runtime task trace data==================",
    prepare = function(rows)
      return rows:map("kernel", "kernel:text", function(name) return name:match "^%s*(.-)%s*$" end)
    end,
    {
      { "mode", "{mode}" }, { "rpttype", "{type}" }, { "bufsize", "{size}" }, { "reserved", "{reserved}" },
      { "timestamp", "{timestamp}" }, { "eventname", "{event}" }, { "tasktype", "{task_type}" },
      { "streamid", "{stream}" }, { "task_id", "{task}" }, { "thread", "{thread}" }, { "device_id", "{device_id}" },
      { "kernelname", "{kernel|terminal}", text = true },
      { "persistant_1bit", "{persistent}" }, { "reserved_7bit", "{reserved_bits|binary.7}" },
    },
  },
  {
    kind = "aicore",
    title = "============================43 AI core data =========================",
    {
      { "Overflow", "{overflow}" }, { "cnt", "{cnt|binary.4}" }, { "Total cycles", "{cycles}" },
      { "overflowed cycles", "{overflowed}" }, STREAM, COUNTERS,
    },
  },
  {
    kind = "ts_track",
    title = "============================44 tsch fw timeline  data =========================",
    {
      { "mode", "{mode}" }, { "rptType", "{type}" }, { "bufSize", "{size}" }, { "reserved", "{reserved}" },
      { "task_type", "{task_type}" }, { "task_state", "{state}" }, { "stream_id", "{stream}" }, { "task_id", "{task}" },
      { "timestamp", "{syscnt}" }, { "thread", "{thread}" }, { "device_id", "{device_id}" },
    },
  },
  {
    kind = "hwts",
    title = "============================45 HWTS data ============================",
    prepare = function(rows)
      return rows:with({ type_name = "$names[type]", counter = "syscnt or cycles" }, { names = HWTS_TYPES })
    end,
    { where = "type <= 4", TYPE, CNT, CORE, BLOCK, TASK, { "Cycle counter", "{counter}" }, STREAM },
    {
      where = "type == 3",
      TYPE, CNT, { "WARN", "{flag}" }, CORE, BLOCK, TASK, { "Cycle counter", "{syscnt}" }, STREAM,
      { "WARN Status", "{status}" },
    },
    {
      where = "type == 4",
      TYPE, CNT, { "Overflow", "{flag}" }, CORE, BLOCK, TASK, STREAM,
      { "Total cycles", "{cycles}" }, { "Overflowed cycles", "{overflowed}" }, COUNTERS,
    },
  },
  {
    kind = "stars",
    title = "============================stars_soc data ============================",
    { { "Type", "{type}" }, { "Task type", "{task_type}" }, TASK, { "Cycle counter", "{syscnt}" }, STREAM },
  },
  {
    kind = "training",
    title = "============================last tsch training_trace data=========================",
    prepare = function(rows)
      return rows:with {
        id_lo = "tag & 0xffffffff", id_hi = "tag >> 32", syscnt_lo = "syscnt & 0xffffffff", syscnt_hi = "syscnt >> 32",
      }
    end,
    {
      { "id_lo", "{id_lo}" }, { "id_hi", "{id_hi}" }, { "stream_id", "{stream}" }, { "task_id", "{task}" },
      { "syscnt_lo", "{syscnt_lo}" }, { "syscnt_hi", "{syscnt_hi}" },
    },
  },
}

---A column is two wider than its heading, or as wide as its cells. Numbers go to the right, unless
---all are missing.
---@param file file*
---@param rows lutra.Table
---@param columns lutra.ReportColumn[]
local function tabulate(file, rows, columns)
  local headings, rules, cells = {}, {}, {}
  for index, column in ipairs(columns) do
    local widest = lutra.template(column[2]):width(rows)
    local width = math.max(#column[1] + 2, widest)
    local padding = (" "):rep(width - #column[1])
    local heading, alignment = column[1] .. padding, "<"
    if widest > 0 and not column.text then
      heading, alignment = padding .. column[1], ">"
    end
    headings[index], rules[index] = heading, ("-"):rep(width)
    cells[index] = column[2]:gsub("}$", ("|%s%d}"):format(alignment, width))
  end
  file:write(table.concat(headings, "  "):match "^.*%S", "\n", table.concat(rules, "  "), "\n")
  lutra.template({ table.concat(cells, "  ") .. "\n", trim = true }):write(file, rows)
end

---@param rows lutra.Table
---@return lutra.Table # each `field` that has a value in them, but for the device
local function filled_fields(rows)
  local fields = lutra.builder { "field:text" }
  for _, column in ipairs(rows:drop("device"):columns()) do
    if column.name == "type" or rows:select({ x = column.name }):value "count(x ~= nil)" > 0 then
      fields:add(column.name)
    end
  end
  return fields:finish()
end

---@param columns lutra.ReportColumn[]
---@param rows lutra.Table
---@param fields lutra.Table # each `field` of the rows that is to be shown too
---@return lutra.ReportColumn[]
local function with_fields(columns, rows, fields)
  local all = { table.unpack(columns) }
  for _, field in fields:rows "field" do
    local kind = rows:select({ field }):columns()[1].type
    all[#all + 1] = { field, ("{%s|terminal}"):format(field), text = kind == "text" }
  end
  return all
end

---A field that the user has added to every record gets a column. A type that has any gets a table.
---@param file file*
---@param trace lutra.Trace
---@param section lutra.ReportSection
---@param records lutra.Table # of one device
local function write_section(file, trace, section, records)
  local added = trace:optional("additions", "kind", "type", "field"):where("kind == $kind", section)
  local rows = records
  if section.prepare then
    rows = section.prepare(records)
  end
  file:write(section.title, "\n")
  for _, columns in ipairs(section) do
    local shown = rows
    if columns.where then
      shown = rows:where(columns.where)
    end
    tabulate(file, shown, with_fields(columns, rows, added:where "not type"))
  end
  for _, type in added:where("type"):group("type"):rows() do
    local of_type = records:where("type == $type", { type = type })
    tabulate(file, of_type, with_fields({}, of_type, filled_fields(of_type)))
  end
end

---@param file file*
---@param trace lutra.Trace
---@param device integer
local function write_device(file, trace, device)
  for _, section in ipairs(SECTIONS) do
    local chosen = { device = device, kind = section.kind }
    if #trace.files:where("device == $device and kind == $kind", chosen) > 0 then
      write_section(file, trace, section, trace[section.kind]:where("device == $device", chosen))
    end
  end
end

---Clocks differ between devices, so with several, each gets all the sections under its own title.
---@param file file*
---@param trace lutra.Trace
---@param devices integer[]
return function(file, trace, devices)
  file:write "====================starting  parse task ==================\n"
  for _, device in ipairs(devices) do
    if #devices > 1 then
      file:write(("====================device %d====================\n"):format(device))
    end
    write_device(file, trace, device)
  end
end
