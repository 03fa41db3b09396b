-- Which code asked for a device's work: the slices that were open on the asking thread at that instant.
local context = {}

local MODULE = "nn.Module: "

---@param name? string
---@param role? string # as the format gives it
---@return string?
local function role_of(name, role)
  if not name or not role or role == "call" then
    return role
  elseif name:find "^ProfilerStep#%d+$" then
    return "step"
  elseif name:sub(1, #MODULE) == MODULE then
    return "module"
  elseif name:find "^<built%-in" then
    return "built-in"
  end
  return role
end

---@param host_work lutra.Table # as the format gives it
---@return lutra.Table # in which modules, steps and Python's built-in functions have roles of their own
function context.with_roles(host_work)
  return host_work
    :defer("role", function(rows)
      return rows:map({ "name", "role" }, "role:text", role_of)
    end)
    :defer("shape", function(rows)
      return rows:select "shape = gsub(tostring(shape), '%s', '')"
    end)
end

---@param instants lutra.Table # ts, track, device
---@param slices lutra.Table # of `host_work`, with `found`
---@return lutra.Table # for each instant, `found` of the innermost slice around it
local function innermost(instants, slices)
  if #slices == 0 then
    return instants:select "found = null('')"
  end
  local keys = { "track" }
  if slices:has "device" then
    keys = { "track", "device" }
    instants, slices =
      instants:with "device = tostring(device)", slices:with "device = tostring(device)"
  end
  return instants
    :enclosing(slices:select("ts", "dur", "found", table.unpack(keys)):drop "raw", keys)
    :select "found"
end

---@param work lutra.Table
---@return lutra.Table # ts, track, device: where each was asked for
local function origins(work)
  return work:select("ts = origin_ts", "track = origin_track", "device"):drop "raw"
end

---@param instants lutra.Table # ts, track, device
---@param host_work lutra.Table
---@param role string
---@return lutra.Table # for each instant, the name of the innermost slice with that role, as `found`
function context.around(instants, host_work, role)
  local slices = host_work:where("role == $role", { role = role })
  return innermost(instants, slices:with "found = name")
end

---The backward pass runs in no module, so each of its operators takes the module of its forward operator.
---@param host_work lutra.Table
---@param links lutra.Table # `backward_links`
---@return lutra.Table # those operators, with that module as `found`
local function backward_operators(host_work, links)
  links = links:ensure "device"
  local operators = host_work:where("role == 'operator'"):with "found = row()"
  local forward = links:select("ts = forward_ts", "track = forward_track", "device")
  local linked = innermost(links:select("ts", "track", "device"), operators)
    :rename({ operator = "found" })
    :beside(context.around(forward, host_work, "module"))
    :where("operator")
    :group("operator", "found = last(found)")
    :sort "operator"
  return operators:drop("found"):pick(linked, "operator"):beside(linked:select "found")
end

-- For each column, a function of some work and `given`, which returns its values as `found`.
---@type table<string, fun(work: lutra.Table, host_work: lutra.Table, given: lutra.Given): lutra.Table>
local FIND = {}

function FIND.operator(work, host_work)
  return context
    .around(origins(work), host_work, "operator")
    :beside(work:select "operator")
    :select "found = operator or found"
end

function FIND.module(work, host_work, given)
  local modules = context.around(origins(work), host_work, "module")
  if #host_work:where "role == 'module'" > 0 and #given.backward_links > 0 then
    local backward = innermost(origins(work), backward_operators(host_work, given.backward_links))
    modules =
      modules:beside(backward:rename { backward = "found" }):with "found = found or backward"
  end
  return modules:select({ "found = gsub(found, $prefix, '')" }, { prefix = "^" .. MODULE })
end

function FIND.annotation(work, host_work)
  return context.around(origins(work), host_work, "annotation")
end

function FIND.python_function(work, host_work)
  return context.around(origins(work), host_work, "function")
end

---A shape means little without its operator, so it comes after that one's name.
function FIND.shape(work, host_work)
  local shaped = host_work:where("role in {'operator', 'annotation'}"):where "shape and shape ~= ''"
  return innermost(origins(work), shaped:with "found = name .. ' ' .. shape")
end

---@param work lutra.Table
---@param trace lutra.Trace
---@param given lutra.Given
---@return lutra.Table # with operator, module, annotation, python_function and shape, each found when it is read
function context.added_to(work, trace, given)
  local rows = work
  for name, find in pairs(FIND) do
    rows = rows:defer(name, function(some)
      return find(some, trace.host_work, given):select { [name] = "found" }
    end)
  end
  return rows
end

return context
