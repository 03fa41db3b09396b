-- Names in the place of bare ids, for the report's lists.
local threads = require "lutra.models.kernel.threads"

local names = {}

---@param name string # empty if there is none
---@param id string
---@return string? # "name (id)", unless the name says it all
local function label(name, id)
  if name == "" then
    return id ~= "" and id or nil
  end
  local has_id = id == ""
    or name == id
    or name:find("%f[%w]" .. id:gsub("%p", "%%%0") .. "$") and name:find " "
  return has_id and name or ("%s (%s)"):format(name, id)
end

---@param rows lutra.Table
---@param column string # to make
---@param name string # a column of the rows
---@param id string # another
---@return lutra.Table # only that column
local function named(rows, column, name, id)
  local texts = rows:select { _name = name .. " .. '' or ''", _id = id .. " .. '' or ''" }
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

return names
