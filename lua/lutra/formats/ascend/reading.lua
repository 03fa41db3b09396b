-- Reading one kind of record from all devices, as formats/ascend/types describes it.
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"
local schema = require "lutra.formats.ascend.schema"

local reading = {}

reading.CUT_HEAD = {
  kind = "cut_head",
  message = "bytes dropped before the first whole record",
  where = "before == 0 and after > 0",
}

-- The problem that skipped bytes are, by how many bytes of their stream lie `before` and `after` them.
local GAPS = {
  reading.CUT_HEAD,
  {
    kind = "cut_tail",
    message = "bytes dropped of a cut last record",
    where = "before > 0 and after == 0 and bytes < $size",
  },
  {
    kind = "skipped_bytes",
    message = "bytes skipped that hold no record",
    where = "(before > 0 and after > 0) or (after == 0 and (before == 0 or bytes >= $size))",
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
  for _, gap in ipairs(GAPS) do
    local rows = gaps:where(gap.where, { size = size })
    trace:report {
      kind = gap.kind,
      message = gap.message,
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
  spec = spec or schema.types[kind]
  local parts, tables = files.open(trace, kind), {}
  local record, size = lutra.record(spec), math.tointeger(spec.size) or LARGEST
  if #parts == 0 then -- so that the table still has its columns
    parts[1] = { source = lutra.source_of "", device = 0, whole = true }
  end
  for index, part in ipairs(parts) do
    local source = part.source
    if align then
      source = align(part, record)
    end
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
  local known = schema.known_types(kind)
  -- Most records have one of the first few types, and one comparison is enough to pass over those.
  local first_missing = 0
  while known[first_missing + 1] == first_missing do
    first_missing = first_missing + 1
  end
  return rows
    :where("type >= $first", { first = first_missing })
    :where("not (type in $known)", { known = known })
end

return reading
