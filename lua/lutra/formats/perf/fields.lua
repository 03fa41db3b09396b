-- The fields of samples, and the trailers of other records, whose places depend on the event.
local attributes = require "lutra.formats.perf.attributes"
local file_of = require "lutra.formats.perf.file"
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"

local fields = {}

---@alias lutra.PerfReader fun(attribute: lutra.PerfAttribute, rows: lutra.Table): lutra.Table

-- For each field of eight bytes that is read, its columns: a name, a type, and an offset in it.
local COLUMNS = {
  { "ip", { "address", "u64", 0 } },
  { "tid", { "pid", "i32", 0 }, { "tid", "i32", 4 } },
  { "time", { "time", "i64", 0 } },
  { "cpu", { "cpu", "i32", 0 } },
  { "period", { "period", "i64", 0 } },
}

---@param rows lutra.Table
---@param bytes string # an expression
---@param offsets table<string, integer>
---@return lutra.Table # with all of COLUMNS
local function with_columns(rows, bytes, offsets)
  local described = {}
  for _, field in ipairs(COLUMNS) do
    for _, column in ipairs { table.unpack(field, 2) } do
      if offsets[field[1]] then
        table.insert(described, { column[1], column[2], at = offsets[field[1]] + column[3] })
      end
    end
  end
  if #described > 0 then
    rows = rows:match(bytes, lutra.record(described))
  end
  return rows:ensure("address", "pid", "tid", "time", "cpu", "period")
end

local COUNT = lutra.record { { "count", "u32", at = 0 } }

---@type lutra.PerfReader
local function read_sample(attribute, rows)
  local offsets, size = attributes.in_sample(attribute)
  local counters, each = attributes.counter_sizes(attribute)
  local sizes = { fixed = size, counters = counters, each = each }
  rows = with_columns(rows, "raw", offsets):with("rest = sub(raw, $fixed + 1)", sizes)
  if each > 0 then
    rows = rows:match("rest", COUNT):with("rest = sub(rest, count * $each + 1)", sizes):drop "count"
  end
  rows =
    rows:with({ "rest = sub(rest, $counters + 1)", "is_whole = #raw >= $fixed + $counters" }, sizes)
  for _, part in ipairs { { "chain", head = 8, item = 8 }, { "payload", head = 4, item = 1 } } do
    if attributes.has(attribute, part[1]) then
      local columns = {
        "stop = $head + $item * count",
        "is_whole = is_whole and stop <= #rest",
        part[1] .. " = sub(rest, $head + 1, stop)",
        "rest = sub(rest, stop + 1)",
      }
      rows = rows:match("rest", COUNT):with(columns, part):drop("count", "stop")
    else
      rows = rows:with(part[1] .. " = sub(raw, 1, 0)")
    end
  end
  return rows:drop "rest"
end

---@type lutra.PerfReader
local function read_trailer(attribute, rows)
  local offsets, size = attributes.in_trailer(attribute)
  local bytes = ("if #raw >= %d then sub(raw, #raw + 1 - %d) end"):format(size + 8, size)
  return with_columns(rows, bytes, offsets):drop("address", "period")
end

---@param file lutra.PerfFile
---@param rows lutra.Table
---@param bytes? string # an expression for the bytes that start with the id
---@return lutra.Table # with the number of its `attribute`; an unknown id means the first
local function with_attributes(file, rows, bytes)
  if #file.attributes == 1 or not bytes then
    return rows:with "attribute = 1"
  end
  return rows
    :match(bytes, lutra.record { { "id", "i64", at = 0 } })
    :join(file.ids, "id")
    :with("attribute = attribute or 1")
    :drop "id"
end

---Reads the records of all events that share a layout at once.
---@param file lutra.PerfFile
---@param rows lutra.Table # with `attribute`
---@param read lutra.PerfReader
---@return lutra.Table # in the order of the file
local function by_layout(file, rows, read)
  local firsts, layout_of, parts = {}, {}, {}
  for number, attribute in ipairs(file.attributes) do
    local key = ("%d %d %s"):format(
      attribute.sample_type,
      attribute.read_format,
      attribute.has_trailers
    )
    firsts[key] = firsts[key] or number
    layout_of[number] = firsts[key]
  end
  local layouts = rows:group("attribute"):group("layout = $of[attribute]", {}, { of = layout_of })
  if #layouts <= 1 then
    return read(file.attributes[layouts:values("layout")[1] or 1], rows)
  end
  for index, layout in layouts:rows "layout" do
    local own = rows:where("$of[attribute] == $layout", { of = layout_of, layout = layout })
    parts[index] = read(file.attributes[layout], own)
  end
  return parts[1]:concat(table.unpack(parts, 2)):sort "position(raw)"
end

-- A time or a period with its top bit set is none. `ts` orders the records, and `time` is null if it is unknown.
local CHECKED = { "time = instant(if time >= 0 then time end)", "ts = time or instant(0)" }

---Every sample, in order of time: attribute, misc, ts, time, pid, tid, cpu, period, address, chain, payload.
---@type lutra.TableOf
fields.samples = lutra.cached(function(trace)
  local file = file_of(trace)
  local offsets = attributes.in_sample(file.attributes[1])
  local id_at = offsets.identifier or offsets.id
  local rows = with_attributes(file, file.samples, id_at and ("sub(raw, %d)"):format(id_at + 1))
  rows = by_layout(file, rows, read_sample)
  trace:report {
    kind = "unreadable_sample",
    message = "samples left out because they are shorter than their fields",
    rows = rows:where "not is_whole",
    example = false,
  }
  if #rows == 0 and #records.of_type(file.others, "switch", "switch_on_cpu") == 0 then
    trace:report { kind = "empty", message = "the recording holds no samples" }
  end
  return rows:where("is_whole"):drop("is_whole"):with(CHECKED):by_time()
end)

---@param trace lutra.Trace
---@param ... string # types of the kernel's records
---@return lutra.Table # those, in order of time, with the ts, time, pid, tid and cpu of their trailers. A record with
---no time is ordered by that of the sample before it.
function fields.others(trace, ...)
  local file = file_of(trace)
  local offsets, size = attributes.in_trailer(file.attributes[1])
  local id_at = offsets.identifier or offsets.id
  local rows = records.of_type(file.others, ...):select("type", "misc")
  rows = with_attributes(file, rows, id_at and ("sub(raw, %d)"):format(id_at - size))
  rows = by_layout(file, rows, read_trailer):drop("attribute"):with(CHECKED)
  if rows:value "count(not time)" > 0 then
    local samples = fields.samples(trace):select("before = ts", "ts = position(raw)")
    local earlier = rows:select("ts = position(raw)"):asof(samples:drop "raw"):select "before"
    rows = rows:beside(earlier):with("ts = time or before or ts"):drop "before"
  end
  return rows:by_time()
end

return fields
