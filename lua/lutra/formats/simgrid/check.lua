-- What would go wrong in a replay, as findings.
local grammar = require "lutra.formats.simgrid.grammar"
local lutra = require "lutra"
local replay = require "lutra.formats.simgrid.replay"
local requests = require "lutra.formats.simgrid.requests"

local check = {}

local CYCLE_SHOWN = 16

---For each rank that is in a cycle of waiting, that cycle in words.
---@param run lutra.Run
---@return table<integer, string>
local function cycles_of(run)
  local cycles, visited = {}, {}
  for start = 0, run.ranks - 1 do
    local path, rank = {}, start
    while run.runners[rank] and run.runners[rank].stuck and not visited[rank] do
      path[#path + 1], visited[rank] = rank, { start, #path + 1 }
      rank = run.runners[rank].stuck.peer
    end
    local first = visited[rank] and visited[rank][1] == start and visited[rank][2] or #path + 1
    local last = math.min(#path, first + CYCLE_SHOWN - 1)
    for at = first, #path do
      cycles[path[at]] = ("%s -> %s%d"):format(
        table.concat(path, " -> ", first, last),
        last < #path and "... -> " or "",
        rank
      )
    end
  end
  return cycles
end

---@param run lutra.Run
---@param say fun(row: integer, message: string, in_cycle: boolean): any
---@return boolean # whether any rank is stuck
local function describe_stuck(run, say)
  local cycles, any = cycles_of(run), false
  for rank = 0, run.ranks - 1 do
    local stuck = run.runners[rank].stuck
    if stuck then
      local peer = run.runners[stuck.peer]
      local whom = not peer and "any rank"
        or ("rank %d%s"):format(stuck.peer, peer.stuck and "" or ", which has finished")
      local cycle = cycles[rank] and "; the cycle is " .. cycles[rank] or ""
      say(
        stuck.row,
        ("rank %d is stuck in %s, waiting for %s%s"):format(rank, stuck.name, whom, cycle),
        cycles[rank] ~= nil
      )
      any = true
    end
  end
  return any
end

---By sender, receiver and tag, how many more are sent than received in the whole trace.
---@param programs table<integer, lutra.Program>
---@return table<string, integer>
local function surpluses(programs)
  local counts = {}
  for rank, program in pairs(programs) do
    for _, action in ipairs(program.actions) do
      local values = action.values
      for sign, key in pairs {
        [1] = values.dst and ("%d %d %d"):format(rank, values.dst, values.tag or 0),
        [-1] = values.src and ("%d %d %d"):format(values.src, rank, values.tag or 0),
      } do
        counts[key] = (counts[key] or 0) + sign
      end
    end
  end
  return counts
end

---After a deadlock, a post may only seem alone because its other end was never reached.
---@param run lutra.Run
---@param surplus? table<string, integer> # if there was one
---@param note lutra.Note
---@return boolean # whether any is alone
local function note_unmatched(run, surplus, note)
  local any = false
  for rank, runner in pairs(run.runners) do
    for sign, queues in pairs { [1] = runner.sends, [-1] = runner.receives } do
      for _, queue in pairs(queues) do
        for at = queue.first, queue.last do
          local post = queue[at]
          local from = sign > 0 and post.owner.rank or post.peer
          if
            not surplus
            or not runner.has_wildcard
              and surplus[("%d %d %d"):format(from, rank, post.tag)] * sign > 0
          then
            local what = ("%s bytes from rank %d to %d with tag %d"):format(
              post.bytes or "the",
              from,
              rank,
              post.tag
            )
            note(
              post.row,
              sign > 0 and "unmatched_send" or "unmatched_receive",
              sign > 0 and "warning" or "error",
              what .. (sign > 0 and " are never received" or " are never sent")
            )
            any = true
          end
        end
      end
    end
  end
  return any
end

---@param programs table<integer, lutra.Program>
---@param dialect lutra.Dialect
---@param note lutra.Note
local function rehearse(programs, dialect, note)
  local run = replay.run(programs, dialect, grammar.BUFFERED, note)
  local deadlocks = describe_stuck(run, function(row, message)
    note(row, "deadlock", "error", message)
  end)
  if not note_unmatched(run, deadlocks and surpluses(programs) or nil, note) and not deadlocks then
    describe_stuck(
      replay.run(programs, dialect, 0, function() end),
      function(row, message, in_cycle)
        return in_cycle
          and note(
            row,
            "needs_buffering",
            "warning",
            "it passes only because small sends are buffered; without that, " .. message
          )
      end
    )
  end
  for _, program in pairs(programs) do
    for step, action in ipairs(program.actions) do
      if action.values.src == grammar.ANY_SOURCE then
        note(
          program.rows[step],
          "any_source",
          "info",
          "the rank receives from any source, so the outcome can depend on timing"
        )
        break
      end
    end
  end
end

---All of a batch's findings. The ranks are run only if `whole`, and if no line would stop replay.
---@param batch lutra.RankBatch
---@param rows lutra.Table
---@param actions lutra.Action[]
---@param dialect lutra.Dialect
---@param whole boolean
---@return lutra.Table
function check.findings(batch, rows, actions, dialect, whole)
  local notes = lutra.builder { "row:int", "kind:text", "severity:text", "message:text" }
  local function note(...)
    notes:add(...)
  end
  local programs = requests.programs(rows, actions, dialect.old, note)
  for _, action in ipairs(actions) do
    whole = whole and not (action.fault and action.fault[2] == "error")
  end
  if whole then
    rehearse(programs, dialect, note)
  end
  local found = notes:finish()
  local places = rows
    :select("row = row()")
    :join(found:group("row", "noted = count()"), "row")
    :where("noted")
    :select("row", "file = file(raw)", "line = line(raw)")
  found = found:join(places:drop "raw", "row"):select("kind", "severity", "file", "line", "message")
  for _, more in ipairs(batch.findings) do
    found = found:concat(more:has "raw" and more:drop "raw" or more)
  end
  return found
    :group({ "kind", "severity", "file", "line", "message" })
    :sort("severity ~= 'error'", "file", "line", "kind")
end

return check
