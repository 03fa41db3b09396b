-- Hands a batch's shards to what runs them. Each engine runs one script, with a shard's number, and
-- no name of a trace reaches a shell.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"
local open = require "lutra.read.open"

---@class lutra.Round
---@field plan string # the absolute path of its plan
---@field shards integer
---@field processes integer # at once on this machine
---@field options lutra.BatchOptions

local engines = {}

-- It succeeds even if lutra is killed, since xargs would then start no more. The plan is gone if a signal has ended
-- the batch; the script then removes what is left, and ends the rest of a Slurm array.
local SCRIPT = [[
#!/bin/sh
shard=${1:-$SLURM_ARRAY_TASK_ID}
plan=%s engine=%s
trap : INT TERM HUP
%s %s batch --worker "$plan" "$shard" >"$plan.$shard.log" 2>&1
if [ ! -e "$plan" ]; then
  rm -f "$plan.sh" "$plan.shards" "$plan.$shard.log"
  [ "$engine" != slurm ] || scancel "$SLURM_ARRAY_JOB_ID"
fi
exit 0
]]

---@param word string
---@return string
local function quoted(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param round lutra.Round
---@param limits string # options for lutra
---@return string # the script's path
local function write_script(round, limits)
  local text =
    SCRIPT:format(quoted(round.plan), round.options.engine, quoted(settings.binary), limits)
  files.save(round.plan .. ".sh", text)
  return round.plan .. ".sh"
end

---Workers on one machine share its cores and its memory.
---@param round lutra.Round
---@return string
local function shared_limits(round)
  local workers = math.min(round.processes, round.shards)
  return ("--jobs %d --memory %d"):format(
    math.max(core.jobs() // workers, 1),
    math.max(core.memory() // workers, 1 << 20)
  )
end

---Workers on other machines get the limits that the user gave.
---@param round lutra.Round
---@param usual_jobs? integer
---@return string
local function given_limits(round, usual_jobs)
  local limits, jobs, memory = "", round.options.jobs or usual_jobs, round.options.memory
  if jobs then
    limits = " --jobs " .. jobs
  end
  if memory then
    limits = limits .. " --memory " .. memory
  end
  return limits
end

---@param round lutra.Round
---@return string[]
local function numbers(round)
  local list = {}
  for shard = 1, round.shards do
    list[shard] = tostring(shard)
  end
  return list
end

---@type table<string, fun(round: lutra.Round): string[], string[]>
local COMMANDS = {}

COMMANDS["local"] = function(round)
  files.save(round.plan .. ".shards", table.concat(numbers(round), "\n"))
  return { "xargs", "-P", tostring(round.processes), "-n", "1", "-a", round.plan .. ".shards" }, {
    "sh",
    write_script(round, shared_limits(round)),
  }
end

function COMMANDS.parallel(round)
  local logins = round.options.sshlogin
  local head, limits
  if #logins > 0 then
    head = { "parallel", "-0", "--sshlogin", table.concat(logins, ",") }
    limits = given_limits(round, 1) -- GNU parallel starts a worker for each CPU of a login
  else
    head = { "parallel", "-0", "--jobs", tostring(round.processes) }
    limits = shared_limits(round)
  end
  local script = write_script(round, limits)
  return head, lists.extend({ "sh", "{1}", "{2}", ":::", script, ":::" }, numbers(round))
end

function COMMANDS.slurm(round)
  return {
    "sbatch",
    "--wait",
    "--job-name=lutra",
    "--output=/dev/null",
    "--array=1-" .. round.shards,
  }, { write_script(round, given_limits(round)) }
end

---Returns once the engine has ended.
---@param round lutra.Round
---@return string? # what the engine said, if it failed
function engines.run(round)
  local head, tail = COMMANDS[round.options.engine](round)
  local result, cause =
    open.program(lists.extend(lists.extend(head, round.options.engine_option), tail))
  if not result then
    return errors.fail(
      ("cannot run %s: %s; install it, or choose another --engine"):format(head[1], cause)
    )
  elseif result.status ~= 0 then
    local last_words = result.err:bytes(-400):gsub("%s+", " ")
    return ("%s exited with %d: %s"):format(head[1], result.status, last_words)
  end
end

return engines
