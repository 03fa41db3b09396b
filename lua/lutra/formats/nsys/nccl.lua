-- What NCCL's ranges say of its kernels. Only an export with --include-blobs=true has their payloads.
local database = require "lutra.formats.nsys.database"
local lutra = require "lutra"
local ranges = require "lutra.formats.nsys.ranges"

local nccl = {}

-- The entries of a payload, by NCCL's names for them: a name here, and a format of string.unpack.
local ENTRIES = {
  ["NCCL communicator ID"] = { "communicator", "<i8" },
  ["Message size [bytes]"] = { "size", "<i8" },
  ["No. of ranks"] = { "ranks", "<i4" },
}

-- The size that these calls state is one rank's part of the message.
local STATE_A_PART =
  { "ncclAllGather", "ncclReduceScatter", "ncclAlltoAll", "ncclGather", "ncclScatter" }

local HEADER_SIZE = 32

---@param layouts lutra.Table # schemaId, name, offset
---@return fun(blob: string): string?, integer?, integer? # which gives a communicator, a size, and a number of ranks
local function decoder(layouts)
  local by_schema = {}
  for _, schema, name, offset in layouts:rows("schemaId", "name", "offset") do
    by_schema[schema] = by_schema[schema] or {}
    by_schema[schema][name] = offset or 0
  end
  return function(blob)
    local values = {}
    if #blob >= HEADER_SIZE then
      for name, offset in pairs(by_schema[("<I4"):unpack(blob, 9)] or {}) do
        local key, layout = table.unpack(ENTRIES[name])
        if offset >= 0 and offset <= #blob - HEADER_SIZE - layout:packsize() then
          values[key] = layout:unpack(blob, HEADER_SIZE + offset + 1)
        end
      end
    end
    if not values.communicator then
      return nil
    end
    return ("%x"):format(values.communicator), values.size, values.ranks
  end
end

---@type fun(trace: lutra.Trace): lutra.Table # the calls that move data: ts, globalTid, and what `nccl.COLUMNS` names
local transfers = lutra.cached(function(trace)
  local layouts = database
    .read(trace, "NVTX_PAYLOAD_SCHEMA_ENTRIES", { { "schemaId", "int" }, "name", { "offset", "int" } })
    :map("name", "is_known:bool", function(name)
      return ENTRIES[name] ~= nil
    end)
    :where "schemaId and is_known"
  if #layouts == 0 then
    return layouts
  end
  local rows = ranges
    .where(trace, "binaryData not null", true)
    :map("binaryData", { "group:text", "size:int", "ranks:int" }, decoder(layouts))
  return rows
    :where("size >= 0 and size < 1 << 40")
    :join(
      rows:group("group", "group_size = max(if ranks > 0 and ranks < 1 << 22 then ranks end)"),
      "group"
    )
    :select({
      "ts",
      "globalTid",
      "collective = gsub(name, '^nccl', '')",
      "group",
      "group_size",
      "message = if name in $parts then size * group_size else size end",
    }, { parts = STATE_A_PART })
end)

nccl.COLUMNS = { "collective", "group", "group_size", "message" }

---A kernel serves the calls that its thread has made since it launched the one before. Calls in a group share a
---kernel, which then has no one operation or size.
---@param trace lutra.Trace
---@param work lutra.Table # all of it, with `name`, `kind`, `launch_ts` and `globalTid`
---@return lutra.Table # the `COLUMNS` for each row
function nccl.of_work(trace, work)
  local numbered = work:select "number = row()"
  if #transfers(trace) == 0 then
    return numbered:ensure(table.unpack(nccl.COLUMNS))
  end
  -- `asof` looks back, so time is reversed to find the next launch.
  local launches = work
    :beside(numbered)
    :where("kind == 'communication' and starts(name, 'nccl')")
    :select("ts = -number(launch_ts)", "globalTid", "number")
  local served = transfers(trace)
    :with("ts = -number(ts)")
    :asof(launches, "globalTid")
    :over("number", "is_alone = whole(count()) == 1")
    :where "is_alone"
  return numbered:join(served:select("number", table.unpack(nccl.COLUMNS)), "number")
end

return nccl
