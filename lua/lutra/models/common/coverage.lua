-- What a capture did not record, as its table `coverage` says.
local lutra = require "lutra"

local coverage = {}

coverage.COLUMNS = { "ts", "dur", "cpu", "device", "rank", "recorded", "cause" }

---@type lutra.Taken
coverage.TAKEN = { "recorded", optional = { "ts", "dur", "cpu", "device", "rank", "cause" } }

---@param key string
---@return lutra.TableOf
local function gaps_of(key)
  return lutra.cached(function(trace)
    return trace
      :optional("coverage", "ts", "dur", key, "recorded", "cause")
      :where(key .. " ~= nil and not recorded")
      :drop("recorded")
  end)
end

local GAPS = { cpu = gaps_of "cpu", device = gaps_of "device" }

---@param trace lutra.Trace
---@param key? "cpu"|"device" # the first, unless given
---@return lutra.Table # ts, dur, that key and `cause`: when one of those was not recorded
function coverage.gaps(trace, key)
  return GAPS[key or "cpu"](trace)
end

---@param gaps lutra.Table # ts, dur, cause and the key
---@param key "cpu"|"device"
---@return lutra.Table # in which none overlap; of those that did, the first counts
function coverage.disjoint(gaps, key)
  return gaps
    :own_time(key)
    :where("own > 0")
    :select("ts = ts + dur - own", "dur = own", key, "cause")
end

---@param rows lutra.Table # with `cpu`
---@return string # such as "CPUs 1-3, 6"
function coverage.named(rows)
  local cpus, ranges, first = rows:group("cpu"):sort("cpu"):values "cpu", {}, 1
  for index, cpu in ipairs(cpus) do
    if cpus[index + 1] ~= cpu + 1 then
      if index == first then
        table.insert(ranges, tostring(cpu))
      else
        table.insert(ranges, ("%d-%d"):format(cpus[first], cpu))
      end
      first = index + 1
    end
  end
  if #cpus == 1 then
    return "CPU " .. ranges[1]
  end
  return "CPUs " .. table.concat(ranges, ", ")
end

---In a combined trace, one file may go on after the kernel's has ended. It lacks none of its own events then.
---@param trace lutra.Trace
---@return lutra.Table # the gaps of CPUs in which events may be missing from the file that has them
function coverage.inner_gaps(trace)
  return coverage.gaps(trace):where "cause ~= 'other file'"
end

---While some CPU was not recorded, a thread may have run there, unless its state is known.
---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, and the `tid` that each is about, unless any thread may end it
---@return lutra.Table # for each, whether it `is_unseen` for a part of its time
function coverage.unseen(trace, spans)
  local gaps = coverage.inner_gaps(trace)
  if #gaps == 0 or #spans == 0 then
    return spans:select "is_unseen = false"
  end
  local numbered = spans:ensure("tid"):select("ts", "dur", "tid", "span = row()")
  local unseen = numbered:intersect(gaps:union())
  if numbered:value "count(tid)" > 0 then
    unseen = unseen:subtract(trace:optional("states", "ts", "dur", "tid"), "tid")
  end
  return numbered
    :join(unseen:group("span", "found = true"), "span")
    :select "is_unseen = found == true"
end

return coverage
