-- Names in the place of bare ids, for the report's lists.
local threads = require "lutra.models.kernel.threads"

local names = {}

---@param name string
---@param id string
---@return boolean # whether the id is the last of its several words, as in "stream 7"
local function ends_in_id(name, id)
  local pattern = "%f[%w]" .. id:gsub("%p", "%%%0") .. "$"
  return name:find " " ~= nil and name:find(pattern) ~= nil
end

---@param name string # empty if there is none
---@param id string # likewise
---@return string? # "name (id)", unless the name says it all
local function label(name, id)
  if name == "" and id == "" then
    return nil
  elseif name == "" then
    return id
  elseif id == "" or name == id or ends_in_id(name, id) then
    return name
  end
  return ("%s (%s)"):format(name, id)
end

---@param rows lutra.Table
---@param column string # to make
---@param name string # a column of the rows
---@param id string # another
---@return lutra.Table # only that column
local function named(rows, column, name, id)
  local as_text = "tostring(%s) or ''"
  local texts = rows:select { _name = as_text:format(name), _id = as_text:format(id) }
  return texts:map({ "_name", "_id" }, column .. ":text", label):select(column)
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `pid`
---@return lutra.Table # with a last column `process` in its place
function names.of_processes(trace, rows)
  local known = trace:with_recorded_ids(threads.with_process_names(trace, rows:select "pid"))
  return rows:drop("pid"):beside(named(known, "process", "process_name", "pid"))
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `tid` and `name`
---@return lutra.Table # with `thread` and `process` first, in the place of those and of any `pid`
function names.of_threads(trace, rows)
  local known = threads.with_names(trace, rows:select "tid")
  local own =
    named(trace:with_recorded_ids(known), "thread", "name", "tid"):beside(known:select "pid")
  return names.of_processes(trace, own):beside(rows:ensure("pid"):drop("tid", "name", "pid"))
end

---@param slices lutra.Table
---@return lutra.Table # `thread` and `process`
function names.of_slices(slices)
  local rows = slices:ensure("thread", "process_name")
  return named(rows, "thread", "thread", "track"):beside(
    named(rows, "process", "process_name", "process")
  )
end

---@param trace lutra.Trace
---@param rows lutra.Table # threads, with `pid`
---@return string? # why some have only a number as their process
function names.note_on_processes(trace, rows)
  local known = threads.with_process_names(trace, rows:select "pid")
  local count = known:value "count(pid and (tostring(process_name) or '') == '')"
  if count > 0 then
    local note = "Threads whose process has an unknown name, and is shown by its pid: %d."
    return note:format(count)
  end
end

return names
