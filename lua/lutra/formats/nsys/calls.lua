-- The calls of the CUDA runtime and driver, and of the operating system.
local database = require "lutra.formats.nsys.database"
local lutra = require "lutra"

local calls = {}

---@param name string # such as "cudaLaunchKernel_v7000"
---@return string
local function without_version(name)
  return (name:gsub("_v%d%d%d%d+$", ""))
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `nameId`
---@return lutra.Table # with `name`
local function with_names(trace, rows)
  return rows:defer("name", function(some)
    return some:per("nameId", function(ids)
      return database
        .names(trace, ids, "nameId")
        :map("name or 'call'", "name:text", without_version)
    end)
  end)
end

local read_cuda = lutra.cached(function(trace)
  local rows, outcome =
    database.spans(trace, "CUPTI_ACTIVITY_KIND_RUNTIME", { "globalTid", "correlationId", "nameId" })
  return { rows = with_names(trace, rows), is_partial = outcome.is_partial }
end)

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, name, globalTid, correlationId
function calls.of_cuda(trace)
  return read_cuda(trace).rows
end

---@param trace lutra.Trace
---@return boolean # whether damage has cost some of CUDA's calls
function calls.are_partial(trace)
  return read_cuda(trace).is_partial
end

---@type fun(trace: lutra.Trace): lutra.Table # ts, dur, name, globalTid
calls.of_system = lutra.cached(function(trace)
  return with_names(trace, (database.spans(trace, "OSRT_API", { "globalTid", "nameId" })))
end)

local NUMBER = "number = correlationId & 0xffffffff"

---Each process numbers its own calls. The numbers in use are laid end to end, since a join is fastest on one small key.
---@param rows lutra.Table # with `pid` and `correlationId`
---@return fun(some: lutra.Table): lutra.Table # which gives the `key` of such rows
local function keys_for(rows)
  local in_use = rows
    :select("pid", NUMBER)
    :group("pid", { "lowest = min(number)", "highest = max(number)" })
    :over({}, "shift = sum(highest - lowest + 1) - highest")
  return function(some)
    return some
      :select("pid", NUMBER)
      :join(in_use, "pid")
      :select "key = if number >= lowest and number <= highest then number + shift end"
  end
end

---Where a driver's call repeats the number of the runtime's, the first counts.
---@param trace lutra.Trace
---@param rows lutra.Table # with `pid` and `correlationId`
---@return lutra.Table # with the `launch_ts`, `launch_dur` and `globalTid` of the call that caused each
function calls.joined_to(trace, rows)
  local all, keys = calls.of_cuda(trace), keys_for(rows)
  local launches = all
    :select("launch_ts = ts", "launch_dur = dur", "globalTid")
    :beside(keys(all:with("pid = " .. database.pid_in "globalTid")))
  local wanted = keys(rows)
  local found = wanted:join(launches, "key")
  if #found > #rows then
    found = wanted:join(launches:sort("launch_ts"):distinct "key", "key")
  end
  return rows:beside(found:drop "key")
end

return calls
