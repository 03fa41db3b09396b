-- How findings name things.
local lutra = require "lutra"

local words = {}

local LONGEST = 80 -- bytes

---@param rows lutra.Table
---@param column string
---@return string # the first row's value, with its unit
function words.first(rows, column)
  return lutra.show(rows:get(column), rows:unit(column))
end

---@param part number
---@param whole number
---@return string
function words.share(part, whole)
  return lutra.show(100 * (part / math.max(whole, 1)), "percent")
end

---@param count integer
---@param thing string
---@return string # such as "1 frame" or "2 frames"
function words.count(count, thing)
  return ("%d %s%s"):format(count, thing, count == 1 and "" or "s")
end

---A long name differs from others at its end as often as at its start, so the middle goes.
---@param text string
---@param bytes integer
---@param mark string # that stands for it
---@return string
function words.shortened(text, bytes, mark)
  if #text <= bytes then
    return text
  end
  local head = text:sub(1, bytes // 2):gsub("[\xc0-\xff][\x80-\xbf]*$", "")
  return head .. mark .. text:sub(-bytes // 2):gsub("^[\x80-\xbf]*", "")
end

---@param name any
---@return string # in quotes
function words.name(name)
  return '"' .. words.shortened(tostring(name or ""), LONGEST, "...") .. '"'
end

---@param row table<string, any> # with `device`, and in a job `rank`
---@return string # such as "0" or "0 of rank 2"
function words.device(row)
  if row.rank then
    return ("%s of rank %d"):format(lutra.show(row.device), row.rank)
  end
  return lutra.show(row.device)
end

---@param trace lutra.Trace
---@param time integer
---@return string # such as "+1.500 s", from the trace's start
function words.since_start(trace, time)
  local span = trace:span()
  return "+"
    .. lutra.show(time - span:get "first", span:unit "first" == "ticks" and "ticks" or "duration")
end

---@param trace lutra.Trace
---@param time integer # an instant
---@return string # as --from takes it, to the nanosecond
function words.typed_time(trace, time)
  local span = trace:span()
  if span:unit "first" == "ticks" then
    return tostring(time)
  end
  local since = time - span:get "first"
  return ("+%d.%09d"):format(since // 1000000000, since % 1000000000):gsub("%.?0*$", "") .. "s"
end

---@param trace lutra.Trace
---@param name "threads"|"processes"
---@param key string
---@param id any
---@return table # what that table knows of the id
local function known(trace, name, key, id)
  if not (id and trace:has(name) and trace[name]:has(key)) then
    return {}
  end
  return trace[name]:where(key .. " .. '' == $id", { id = tostring(id) }):tail(1):records()[1] or {}
end

---@param trace lutra.Trace
---@param pid any
---@return string # such as "hdcd (12240)" or "process 12240"
function words.process(trace, pid)
  local process = known(trace, "processes", "pid", pid)
  local id = tostring(process.os_pid or pid)
  return process.name and ("%s (%s)"):format(process.name, id) or "process " .. id
end

---@param trace lutra.Trace
---@param tid integer
---@return string # such as "OS_FFRT_2_1 (13025) in hdcd (12240)"
function words.thread(trace, tid)
  local thread = known(trace, "threads", "tid", tid)
  local id = tostring(thread.os_tid or tid)
  if thread.name and thread.name:find("%f[%d]" .. id .. "%f[%D]") and thread.name:find " " then
    return thread.name -- as in "thread 659 (python3)"
  end
  local own = thread.name and ("%s (%s)"):format(thread.name, id) or "thread " .. id
  return thread.pid and thread.pid ~= tid and own .. " in " .. words.process(trace, thread.pid)
    or own
end

return words
