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
  if count == 1 then
    return "1 " .. thing
  end
  return ("%d %ss"):format(count, thing)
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
  local span, unit = trace:span(), "duration"
  if span:unit "first" == "ticks" then
    unit = "ticks"
  end
  return "+" .. lutra.show(time - span:get "first", unit)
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

---Adds `--name value` to the words of a command, if there is a value.
---@param command any[]
---@param name string
---@param value? string|integer
function words.add_option(command, name, value)
  if value then
    table.insert(command, "--" .. name)
    table.insert(command, value)
  end
end

---@param trace lutra.Trace
---@param span { tid: integer, ts: integer, dur: integer }
---@return any[] # the command that explains that thread's time in it
function words.why_command(trace, span)
  local from, to = words.typed_time(trace, span.ts), words.typed_time(trace, span.ts + span.dur)
  return { "why", span.tid, "--from", from, "--to", to }
end

---@param trace lutra.Trace
---@param name "threads"|"processes"
---@param key string
---@param id? string|integer
---@return { name?: string, pid?: integer, os_pid?: integer, os_tid?: integer } # what that table knows of the id
local function known(trace, name, key, id)
  if not (id and trace:has(name) and trace[name]:has(key)) then
    return {}
  end
  local rows = trace[name]:where(("tostring(%s) == $id"):format(key), { id = tostring(id) })
  return rows:tail(1):records()[1] or {}
end

---@param what "thread"|"process"
---@param name? string
---@param id? string|integer
---@return string
local function labelled(what, name, id)
  if name and name ~= "" then
    return ("%s (%s)"):format(name, id)
  end
  return ("%s %s"):format(what, id)
end

---@param trace lutra.Trace
---@param pid? string|integer
---@return string # such as "hdcd (12240)" or "process 12240"
function words.process(trace, pid)
  local process = known(trace, "processes", "pid", pid)
  return labelled("process", process.name, process.os_pid or pid)
end

---@param trace lutra.Trace
---@param tid integer
---@return string # such as "OS_FFRT_2_1 (13025) in hdcd (12240)"
function words.thread(trace, tid)
  local thread = known(trace, "threads", "tid", tid)
  local name, id = thread.name, thread.os_tid or tid
  local own = labelled("thread", name, id)
  if name and name:find("^thread " .. id .. " ") then
    own = name -- PyTorch's have the id already
  end
  if thread.pid and thread.pid ~= tid then
    return own .. " in " .. words.process(trace, thread.pid)
  end
  return own
end

return words
