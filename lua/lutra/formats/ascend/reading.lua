-- Reading one kind of record from all devices, as formats/ascend/types describes it.
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"

local reading = {}

reading.KINDS = { "hwts", "stars", "aicore", "ts_track", "runtime", "training" }

-- The columns that lutra adds to those of a record.
local TAKEN = { device = true, op = true, op_type = true, raw = true }

---@param fields table[]
---@param size any # of the record
---@return string? problem
local function misfit_fields(fields, size)
  local seen = {}
  for _, field in ipairs(fields) do
    local bytes = field.size or (tonumber(field[2]:match "%d+" or "8") or 8) // 8
    if not field[1]:find "^[%a_][%w_]*$" then
      return ("'%s' is no name for a field; use letters, digits and _"):format(field[1])
    elseif seen[field[1]] or TAKEN[field[1]] then
      return ("there is a column '%s' already; give the field another name"):format(field[1])
    elseif
      math.type(size)
      and math.type(field.at)
      and math.type(bytes)
      and field.at + bytes > size
    then
      return ("the field '%s' lies past the end of a record of %d bytes"):format(field[1], size)
    end
    seen[field[1]] = true
  end
end

---@param spec lutra.RecordSpec
---@return string? problem # unless it is raised
local function misfit(spec)
  lutra.record(spec)
  local problem, type_bits = misfit_fields(spec, spec.size), 8
  for _, field in ipairs(spec) do
    type_bits = field[1] == spec.by and field.bits or type_bits
  end
  for key, case in pairs(spec.cases or {}) do
    problem = problem or misfit_fields(case, spec.size)
    if key >> type_bits ~= 0 then
      problem = problem
        or ("no record can have the type %d: the highest is %d"):format(key, (1 << type_bits) - 1)
    end
  end
  return problem
end

local FIELDS = { list = "table" }
local RECORD = {
  list = "table",
  required = { "size" },
  fields = {
    size = "integer|string",
    magic = "table",
    endian = "string",
    by = "string",
    cases = { keys = "integer", values = FIELDS },
  },
  check = misfit,
}

---@param spec lutra.RecordSpec
---@return table<string, true> # the names of the fields of any type
local function field_names(spec)
  local names = {}
  for _, field in ipairs(spec) do
    names[field[1]] = true
  end
  for _, case in pairs(spec.cases or {}) do
    for _, field in ipairs(case) do
      names[field[1]] = true
    end
  end
  return names
end

---lutra's tables are made from the bundled fields.
---@param types table<string, lutra.RecordSpec>
---@return string? problem
local function lacking_field(types)
  for kind, bundled in pairs(lutra.original "formats/ascend/types") do
    local names, lacking = field_names(types[kind]), {}
    for name in pairs(field_names(bundled)) do
      lacking[#lacking + 1] = not names[name] and name or nil
    end
    if #lacking > 0 then
      table.sort(lacking)
      return ("%s has lost the field '%s'; add a type as cases[N] = { ... }"):format(
        kind,
        lacking[1]
      )
    end
  end
end

local SHAPE = { required = reading.KINDS, fields = {}, check = lacking_field }
for _, kind in ipairs(reading.KINDS) do
  SHAPE.fields[kind] = RECORD
end

reading.types, reading.bundled = lutra.editable("formats/ascend/types", SHAPE)

-- The kind of problem for skipped bytes, by where they are in their stream.
reading.GAPS = {
  { "cut_head", "before == 0 and after > 0", "bytes dropped before the first whole record" },
  {
    "cut_tail",
    "before > 0 and after == 0 and bytes < $size",
    "bytes dropped of a cut last record",
  },
  {
    "skipped_bytes",
    "(before > 0) == (after > 0) or after == 0 and bytes >= $size",
    "bytes skipped that hold no record",
  },
}

---@param trace lutra.Trace
---@param source lutra.Source
---@param skipped lutra.Table
---@param size integer # of a record
local function report_gaps(trace, source, skipped, size)
  local gaps = skipped:with(
    { "before = position(raw) - $start", "after = $length - before - bytes" },
    {
      start = source:position(),
      length = #source,
    }
  )
  for _, kind in ipairs(reading.GAPS) do
    local rows = gaps:where(kind[2], { size = size })
    trace:report {
      kind = kind[1],
      message = kind[3],
      rows = rows,
      count = rows:value "sum(bytes) or 0",
      example = false,
    }
  end
end

-- The bytes of the largest record, where sizes vary.
local LARGEST = 40

---The records of all devices.
---@param trace lutra.Trace
---@param kind string
---@param align? fun(part: lutra.AscendPart, record: lutra.Record): lutra.Source
---@param spec? lutra.RecordSpec # in the place of the kind's own
---@return lutra.Table
function reading.records(trace, kind, align, spec)
  spec = spec or reading.types[kind]
  local parts, tables = files.open(trace, kind), {}
  local record, size = lutra.record(spec), math.tointeger(spec.size) or LARGEST
  parts[1] = parts[1] or { source = lutra.source_of "", device = 0, whole = true }
  for index, part in ipairs(parts) do
    local source = align and align(part, record) or part.source
    local rows, tally = source:match(record)
    if #tally.skipped > 0 then
      report_gaps(trace, source, tally.skipped, size)
    end
    tables[index] = rows:select({ device = "$device" }, part):beside(rows)
  end
  return tables[1]:concat(table.unpack(tables, 2))
end

---@param rows lutra.Table
---@param kind string
---@return lutra.Table # those of a type that has no case
function reading.unknown(rows, kind)
  local known = {}
  for key in pairs(reading.types[kind].cases) do
    known[#known + 1] = key
  end
  table.sort(known)
  local first_missing = 0
  while known[first_missing + 1] == first_missing do
    first_missing = first_missing + 1
  end
  return rows
    :where("type >= $first", { first = first_missing })
    :where("not (type in $known)", { known = known })
end

return reading
