-- Follows one rank's requests, to learn which each wait is for. Nothing here depends on other ranks.
local grammar = require "lutra.formats.simgrid.grammar"

---One rank's steps.
---@class lutra.Program
---@field rank integer
---@field actions lutra.Action[]
---@field rows integer[]
---@field awaits table<integer, integer[]> # by step, the steps whose requests it waits for; one past the end too
---@field default integer # the code of the type of an action that gives none

---@alias lutra.Note fun(row: integer, kind: string, severity: string, message: string)

local requests = {}

---@param program lutra.Program
---@param step integer
---@return string
local function key_of(program, step)
  local values, rank = program.actions[step].values, program.rank
  local from = values.from == grammar.ANY_SOURCE - 1 and grammar.ANY_SOURCE
    or values.from
    or values.src
    or rank
  return from .. " " .. (values.to or values.dst or rank) .. " " .. (values.tag or 0)
end

---@param open table<any, integer[]>
---@return integer[]
local function all_of(open)
  local steps = {}
  for _, queue in pairs(open) do
    table.move(queue, 1, #queue, #steps + 1, steps)
  end
  table.sort(steps)
  return steps
end

---Requests are on a stack, where `waitAll` leaves them.
---@param program lutra.Program
---@param note lutra.Note
local function follow_old(program, note)
  local stack, fresh = {}, {}
  for step, action in ipairs(program.actions) do
    local class = action.rule.class
    if action.rule.async then
      stack[#stack + 1], fresh[#fresh + 1] = step, step
    elseif class == "waitall" then
      program.awaits[step], fresh = fresh, {}
    elseif (class == "wait" or class == "test") and #stack == 0 then
      note(
        program.rows[step],
        "stray_wait",
        "error",
        ("%s has no Isend or Irecv left before it"):format(class)
      )
    elseif class == "wait" then
      program.awaits[step] = { table.remove(stack) }
    end
  end
  program.awaits[#program.actions + 1] = fresh
end

---Requests are filed under sender, receiver and tag, and the oldest is taken first.
---@param program lutra.Program
---@param note lutra.Note
local function follow_new(program, note)
  local open, tests, tested = {}, {}, {}
  for step, action in ipairs(program.actions) do
    local class, row = action.rule.class, program.rows[step]
    local is_whole = not action.fault or action.fault[1] ~= "missing_argument"
    local key = is_whole
      and (action.rule.async or class == "wait" or class == "test")
      and key_of(program, step)
    local queue = open[key] or {}
    if class == "waitall" then
      program.awaits[step], open = all_of(open), {}
    elseif key and action.rule.async then
      open[key], queue[#queue + 1], tests[key] = queue, step, 0
    elseif key and #queue == 0 then
      note(
        row,
        "stray_wait",
        "error",
        ("%s %s matches no request, so replay skips it or aborts"):format(class, key)
      )
    elseif key then
      if tests[key] > 1 and class == "wait" then
        note(
          row,
          "test_loop",
          "warning",
          "replay aborts at this wait if an earlier one of the tests before it succeeds"
        )
      end
      tests[key], tested[key] =
        class == "test" and tests[key] + 1 or 0, tested[key] or class == "test"
      program.awaits[step] = class == "wait" and { table.remove(queue, 1) } or nil
    end
  end
  program.awaits[#program.actions + 1] = all_of(open)
  for _, step in ipairs(all_of(open)) do
    if not tested[key_of(program, step)] then
      note(
        program.rows[step],
        "never_awaited",
        "warning",
        "the request is not awaited until the end of the file"
      )
    end
  end
end

---@param program lutra.Program
---@param note lutra.Note
local function find_default_type(program, note)
  local untyped
  for step, action in ipairs(program.actions) do
    local values = action.values
    if action.rule.class == "init" then
      program.default = values.double and grammar.DOUBLE or grammar.BYTE
      return untyped
        and note(
          untyped,
          "no_init",
          "error",
          "replay crashes: this has no type, and comes before init"
        )
    end
    untyped = untyped
      or (values.count or values.rcount)
        and not (values.type or values.rtype)
        and program.rows[step]
  end
  if #program.rows > 0 then
    note(
      untyped or program.rows[1],
      "no_init",
      untyped and "error" or "warning",
      "the rank has no init, without which an action with no type crashes replay"
    )
  end
end

---@param rows lutra.Table # rank and action
---@param actions lutra.Action[]
---@param old boolean
---@param note lutra.Note
---@return table<integer, lutra.Program> # by rank
function requests.programs(rows, actions, old, note)
  local programs, order = {}, {}
  for row, rank, index in rows:rows("rank", "action") do
    local program = programs[rank]
      or { rank = rank, actions = {}, rows = {}, awaits = {}, default = grammar.BYTE }
    local step = #program.rows + 1
    order[#order + 1] = step == 1 and program or nil
    programs[rank], program.actions[step], program.rows[step] = program, actions[index], row
  end
  for _, program in ipairs(order) do
    find_default_type(program, note);
    (old and follow_old or follow_new)(program, note)
  end
  return programs
end

return requests
