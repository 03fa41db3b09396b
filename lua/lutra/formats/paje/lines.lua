-- The lines of a Paje file, the names that their aliases stand for, and the places where lines are lost.
local definitions = require "lutra.formats.paje.definitions"
local lutra = require "lutra"
local zeros = require "lutra.formats.common.zeros"

local lines = {}

---@class lutra.PajeScan
---@field timed lutra.Table # the lines about a container, in the file's order. `losses` counts the losses before each
---@field losses lutra.Table # `ts`: the position of each in the file
---@field containers table<string, string> # the name for each alias, and for each name
---@field types table<string, string> # likewise
---@field values table<string, table<string, string>> # for the name of each type, its values' names by their aliases

---Lines may refer to a thing by its alias or by its name.
---@param rows lutra.Table # that define things, whose names are in `value`
---@param alias_column string
---@return table<string, string>
local function names_of(rows, alias_column)
  local names = {}
  for _, alias, name in rows:where("value"):rows(alias_column, "value") do
    names[name] = names[name] or name
    names[alias or name] = name
  end
  return names
end

---@param rows lutra.Table # that define values
---@param types table<string, string>
---@return table<string, table<string, string>>
local function values_of(rows, types)
  local values = {}
  for _, type, alias, name in rows:where("type and alias"):rows("type", "alias", "value") do
    local type_name = types[type] or type
    values[type_name] = values[type_name] or {}
    values[type_name][alias] = name
  end
  return values
end

---@param trace lutra.Trace
---@param rejected lutra.Table[] # lines
---@param timed lutra.Table
---@return lutra.Table # `ts`: the positions of those lines and of any zeros, after the first event; and `losses`
local function losses_of(trace, rejected, timed)
  local places = zeros.runs(trace, trace.source):select "ts"
  for _, rows in ipairs(rejected) do
    places = places:concat(rows:select("ts = position(raw)"):drop "raw")
  end
  local first = timed:head(1):value "first(position(raw))" or math.maxinteger
  return places:where("ts > $first", { first = first }):sort("ts"):with "losses = row()"
end

local IS_ABOUT_CONTAINER = "not (rule in {'type', 'value', 'create', 'unread', 'damaged'})"
local IS_COMPLETE =
  "number(ts) >= 0 and $containers[container] ~= nil and (type or rule == 'destroy')"

---@type fun(trace: lutra.Trace): lutra.PajeScan
lines.scan = lutra.cached(function(trace)
  local all, tally = trace.source:match(definitions.rule(trace), { whole_lines = true })
  all = all:ensure(table.unpack(definitions.COLUMNS))
  local others = all:where(("not (%s)"):format(IS_ABOUT_CONTAINER))
  local types = names_of(others:where "rule == 'type'", "type")
  local containers = names_of(others:where "rule == 'create'", "container")
  containers["0"] = containers["0"] or "0" -- the root, which no line creates

  local timed =
    all:where(IS_ABOUT_CONTAINER):with("is_complete = " .. IS_COMPLETE, { containers = containers })
  local damaged, orphans = others:where "rule == 'damaged'", timed:where "not is_complete"
  timed = timed:where("is_complete"):drop("is_complete", "alias")
  trace:reject(
    damaged,
    { kind = "undefined_lines", message = "lines that fit no %EventDef of the file" }
  )
  trace:reject(orphans, {
    kind = "unknown_container",
    message = "lines with no valid time or type, or about a container that the file does not create",
  })
  trace:report {
    kind = "unread_lines",
    severity = "info",
    message = "lines of a kind that is not read (PajeSetState, PajeResetState or PajeNewEvent lines)",
    rows = others:where "rule == 'unread'",
  }

  local losses = losses_of(trace, { damaged, orphans, tally.first_rejected }, timed)
  if #losses > 0 then
    timed =
      timed:beside(timed:select("ts = position(raw)"):asof(losses):select "losses = losses or 0")
  else
    timed = timed:with "losses = 0"
  end
  local values = values_of(others:where "rule == 'value'", types)
  return { timed = timed, losses = losses, containers = containers, types = types, values = values }
end)

---@param trace lutra.Trace
---@param rows lutra.Table # of `timed`
---@return lutra.Table # with names for the aliases in `container` and `type`, and the `rank` that the container is
function lines.named(trace, rows)
  local scan = lines.scan(trace)
  return rows
    :map("container", { "container:text", "rank:int" }, function(alias)
      local name = scan.containers[alias]
      return name, math.tointeger(tonumber(name:match "^rank%-(%d%d?%d?%d?%d?%d?%d?%d?)$"))
    end)
    :map("type", "type:text", function(alias)
      return scan.types[alias] or alias
    end)
end

---@param trace lutra.Trace
---@param rows lutra.Table # from `named`
---@return lutra.Table # with the `name` of each one's value. SimGrid's PMPI_Send is MPI_Send
function lines.with_value_names(trace, rows)
  local values = lines.scan(trace).values
  return rows:map({ "type", "value" }, "name:text", function(type, value)
    local name = (values[type] or {})[value] or value
    return name and (name:gsub("^PMPI_", "MPI_"))
  end)
end

---The lines that push and pop states, and those that start and end links. A push has the `dur` of its state, and
---`mate`, the row of its pop. Nothing pairs across lost lines.
---@type fun(trace: lutra.Trace): lutra.Table
lines.edges = lutra.cached(function(trace)
  local rows = lines.scan(trace).timed:where "rule in {'push', 'pop', 'start', 'end'}"
  return lines
    .with_value_names(trace, lines.named(trace, rows))
    :pair({
      by = { "container", "type", "losses" },
      open = "rule == 'push'",
      close = "rule == 'pop'",
    })
    :with {
      "dur = if rule == 'push' then ts[mate] - ts end",
      "is_call = rule == 'push' and rank ~= nil and name ~= nil and starts(name, 'MPI_')",
    }
end)

return lines
