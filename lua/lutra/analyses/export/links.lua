-- The arrows between the slices and marks of a window: the trace's flows, or else one from each launch to its work.
local lutra = require "lutra"
local work = require "lutra.analyses.export.work"

-- stylua: ignore
local OF_WORK = {
  "ts", "dur", "name", "device", "stream", "rank", "launch_ts", "launch_dur", "launch_track", "launch_tid",
}

---@param trace lutra.Trace
---@param slices lutra.Table # with `slice`
---@param window lutra.Window
---@return lutra.Table # source, target
local function launches(trace, slices, window)
  local rows = trace:overlapping(trace:optional("device_work", table.unpack(OF_WORK)), window)
  rows = work.with_job_rank(slices, rows:where "launch_ts"):with "id = row()"
  return work
    .launches(slices, rows)
    :rename({ source = "slice" })
    :join(work.slices(slices, rows), "id")
    :select("source", "target = slice")
end

---@param column string
---@return string # an expression
local function as_text(column)
  return ("tostring(%s)"):format(column)
end

---An end that is on an instant or on an unfinished slice has a name, but no row number.
---@param trace lutra.Trace
---@param marks lutra.Table # with `slice`
---@param window lutra.Window
---@return lutra.Table # source, target
local function flows(trace, marks, window)
  local rows, key = trace:in_window("flows", window), { "ts", "name", "process", "track" }
  local known = marks:select("slice", table.unpack(key)):distinct(key)
  local function mark_at(ts, name, process, track)
    return rows
      :select({ ts = ts, name = as_text(name), process = as_text(process), track = as_text(track) })
      :join(known, key)
  end
  return rows
    :select("source", "target")
    :beside(mark_at("ts", "source_name", "process", "track"):select "left = slice")
    :beside(
      mark_at("arrival", "target_name", "target_process", "target_track"):select "reached = slice"
    )
    :select("source = source or left", "target = target or reached")
end

---@param trace lutra.Trace
---@param slices lutra.Table # those in the window, with `slice`, their row in the trace's
---@param marks lutra.Table # those in the window, with a negative `slice`
---@param window lutra.Window
---@return lutra.Table # `source` and `target`, such numbers; a source never starts after its target
return function(trace, slices, marks, window)
  local links = lutra.builder({ "source:int", "target:int" }):finish()
  if trace:has "flows" then
    links = flows(trace, marks, window)
  end
  if #links == 0 or trace:has "captures" then
    links = links:concat(launches(trace, slices, window))
  end
  local starts = slices:select("slice", "ts"):concat(marks:select("slice", "ts"))
  return links
    :distinct({ "source", "target" })
    :join(starts:select("source = slice", "leaves = ts"), "source")
    :join(starts:select("target = slice", "arrives = ts"), "target")
    :where("leaves <= arrives and source ~= target")
    :select("source", "target")
end
