-- formats/pocl/phases, validated. PoCL's events come through LTTng (formats/lttng/pocl) or in its own log
-- (formats/pocl-log), and both use this.
local lutra = require "lutra"

local COMMAND_PHASES = { "queued", "submitted", "running", "complete" }

-- stylua: ignore
local KINDS = {
  "command", "create", "free", "build", "send", "receive", "request", "reply", "enqueue",
  "server_create", "server_free", "server_build",
}

local STATUS = {
  type = "integer|string",
  check = function(status)
    if type(status) == "string" and tonumber(status) then
      return "a number must have no quotes"
    end
  end,
}

---@param phases string[]
---@return lutra.Shape
local function statuses_of(phases)
  local phase = { one_of = phases, what = "phase" }
  return { fields = { other = phase }, keys = "integer", values = phase }
end

local COMMAND_PHASE = { one_of = COMMAND_PHASES, what = "phase" }
local TRACEPOINT = {
  type = "string",
  check = function(name)
    if not name:find "^[%w_]+:[%w_]+$" then
      return "it must have its provider, as 'pocl_trace:map' has"
    end
  end,
}

---Reports have a column for each phase, beside one called "name".
---@param names table<string, string>
---@return string? problem
local function clashing_name(names)
  local is_taken = { name = true }
  for _, phase in ipairs(COMMAND_PHASES) do
    local name = names[phase] or phase
    if is_taken[name] then
      return ("reports have a column '%s' already; give each phase a name of its own"):format(name)
    end
    is_taken[name] = true
  end
end

local phases = lutra.editable("formats/pocl/phases", {
  required = { "statuses", "tracepoints", "object_keys" },
  fields = {
    names = { keys = COMMAND_PHASE, values = "string", check = clashing_name },
    statuses = {
      required = { "command", "send", "receive", "enqueue" },
      fields = {
        command = {
          required = { 0, 1, 2, 3 },
          fields = { other = COMMAND_PHASE },
          keys = STATUS,
          values = {
            one_of = COMMAND_PHASES,
            what = "phase",
            advice = "to show a phase under another name, set it in `names`",
          },
        },
        send = statuses_of { "begin", "step", "end" },
        receive = statuses_of { "begin", "step", "end" },
        enqueue = statuses_of { "begin", "end" },
      },
    },
    tracepoints = { keys = TRACEPOINT, values = { one_of = KINDS, what = "kind" } },
    object_keys = { list = "string" },
  },
})

local schema = { tracepoints = phases.tracepoints, object_keys = phases.object_keys }

---PoCL's tracepoints hold OpenCL's signed status in 32 unsigned bits, so -5 is printed as 0xFFFFFFFB.
---@param status integer
---@return integer
local function as_signed(status)
  local is_wrapped = status >= 0x80000000 and status <= 0xFFFFFFFF
  if is_wrapped then
    return status - (1 << 32)
  end
  return status
end

---@param kind? string # of the tracepoint
---@param status? integer
---@return string?
function schema.phase_of(kind, status)
  local statuses = phases.statuses[kind]
  if kind and not statuses then
    return "instant"
  elseif not (statuses and status) then
    return nil
  end
  local signed = as_signed(status)
  if signed < 0 then -- OpenCL's errors, which `other` must not pass off as progress
    return statuses[status] or statuses[signed]
  end
  return statuses[status] or statuses.other
end

local LOGGED_STATUSES = { queued = 3, submitted = 2, running = 1, complete = 0 }

---@param word string # a status, as PoCL's log has it
---@return string?
function schema.phase_of_word(word)
  local statuses = phases.statuses.command
  return statuses[word] or statuses[LOGGED_STATUSES[word] or tonumber(word)]
end

---@return lutra.Table # each `phase` of a command, and its `name`
function schema.phases()
  local rows = lutra.builder { "phase:text", "name:text" }
  for _, phase in ipairs(COMMAND_PHASES) do
    rows:add(phase, (phases.names or {})[phase] or phase)
  end
  return rows:finish()
end

return schema
