-- Building a trace's tables. Each is built once, validated, and kept as a field of the trace.
local account = require "lutra.trace.account"
local common = require "lutra.trace.common"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local rejections = require "lutra.table.rejections"
local tables = require "lutra.table"

local build = {}

---@param trace lutra.Trace
---@param name string # of a common table
---@param rows lutra.Table
---@return lutra.Table
local function as_common(trace, name, rows)
  local problem, make = common.validate(rows, name), trace._format.own_tables[name]
  if problem and make and not errors.is_own(make) then
    errors.in_function(make, problem)
  elseif problem then
    errors.fail(("%s: %s"):format(trace._format.path, problem))
  end
  return common.conformed(trace, rows, name)
end

---@param trace lutra.Trace
---@param name string
---@param make lutra.Maker
function build.table(trace, name, make)
  local title = name:match "%S+$" or trace._title
  if trace._building[name] then
    rawset(trace, "_circles", (trace._circles or 0) + 1)
    if title then
      errors.misuse("the table '%s' is defined in terms of itself", title)
    end
    errors.misuse "a cached function is defined in terms of itself"
  end
  for _, undo in ipairs(trace._undo[name] or {}) do
    undo()
  end
  local label = core.progress("reading " .. (title or "trace"):match "_?(.*)")
  local outer, outer_title = trace._current, trace._title
  local taker = rejections.hand_to(function(rejected, reason)
    trace:reject(rejected, reason)
  end)
  local _ <close> = setmetatable({}, {
    __close = function()
      trace._building[name], trace._current, trace._title = nil, outer, outer_title
      rejections.hand_to(taker)
      core.progress(label)
    end,
  })
  trace._building[name], trace._current, trace._undo[name] = true, name, {}
  trace._title, trace._has_built = title, true
  local rows, loose = make(trace)
  if not name:find "^_" and not tables.is(rows) then
    errors.in_function(make, ("'%s' must give a lutra table"):format(name))
  elseif name == "slices" and tables.is(loose) then
    trace._loose = loose
    for _, problem in ipairs(common.problems_of(loose)) do
      account.report(trace, problem)
    end
  end
  if common.COLUMNS[name] then
    rows = as_common(trace, name, rows)
  end
  rawset(trace, name, rows)
  if trace._wanted and trace._wanted.name == name:match "%S+$" then
    trace._wanted.built[name] = trace._undo[name]
  end
  trace._undo[name] = nil
end

---Builds a table for one window, in which its definition may leave out the rest. So it is not kept, and nor is
---any private table that it is made from.
---@param trace lutra.Trace
---@param name string
---@param window lutra.Window
---@return lutra.Table
function build.for_window(trace, name, window)
  local wanted = { name = name, window = window, built = {} }
  local _ <close> = setmetatable({}, {
    __close = function()
      rawset(trace, "_wanted", nil)
      if not wanted.is_partial then
        return
      end
      for built, undos in pairs(wanted.built) do
        rawset(trace, built, nil)
        trace._undo[built] = undos
      end
    end,
  })
  rawset(trace, "_wanted", wanted)
  return trace[name]
end

---Builds every table that may find a problem.
---@param trace lutra.Trace
function build.all(trace)
  for _, part in ipairs(trace._parts or {}) do
    if #part.trace._format.shared_models == 0 then
      build.all(part.trace)
    elseif part.trace._format.check then -- the combined trace builds the file's other tables
      local _ = part.trace._check
    end
  end
  for _, name in ipairs(trace:tables()) do
    if name ~= "problems" and not lists.has(trace._format.unchecked, name) then
      local _ = trace[name] -- reading it builds it
    end
  end
  for _, name in ipairs(trace._format.checked or {}) do
    local _ = trace._format.tables[name] and trace[name]
  end
end

return build
