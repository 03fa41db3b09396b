-- Runs one shard of a batch, and stores a part for each trace as soon as that is done.
local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local inputs = require "lutra.cli.batch.inputs"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"
local open_trace = require "lutra.trace.open"
local run = require "lutra.cli.command.run"
local settings = require "lutra.base.settings"
local store = require "lutra.cli.batch.store"

local worker = {}

---@param texts string[]
---@param separator string
---@return string?
local function joined(texts, separator)
  if #texts > 0 then
    return table.concat(texts, separator)
  end
end

---The first table of every part.
---@param status string # "done", "check failed" or "failed"
---@param message? string
---@param warnings string[]
---@param notes? string[] # of the command's table
---@return lutra.Table
function worker.outcome(status, message, warnings, notes)
  local rows = new_builder { "status:text", "warnings:int", "message:text", "notes:text" }
  rows:add(status, #warnings, message or joined(warnings, "; "), joined(notes or {}, " "))
  return rows:finish()
end

---@param part string
---@return string? # the file that holds its answer or its failure, once there is one
function worker.file_of(part)
  for _, path in ipairs { part, part .. ".failed" } do
    if lfs.attributes(path) then
      return path
    end
  end
end

---@param job lutra.BatchJob
---@param trace lutra.Trace
---@return lutra.Table? # its column `_for_answer` is true if --where is left to choose among the total's rows
local function part_of_total(job, trace)
  local command = lists.copy(job.command, {
    run = function(_, values)
      local part = job.command.total.part(trace, values)
      if part then
        return part:with(
          { _for_answer = "$is_moved" },
          { is_moved = job.values.where ~= values.where }
        )
      end
    end,
  })
  return (run.answer(command, job.name, trace, lists.copy(job.values)))
end

---@param job lutra.BatchJob
---@param path string
---@return lutra.Table[] # the outcome, the files that were read, the command's table, and its part of the total
local function answer(job, path)
  local trace ---@type lutra.Trace?
  local opened = inputs.watch(function()
    return not trace or trace._current ~= nil or trace._parts ~= nil
  end)
  trace = open_trace(
    path,
    run.opening_options(job.command, job.values),
    commands.choice_of(job.command, job.name)
  )
  local reads = commands.reads_of(job.command, job.values)
  if reads then
    trace:will_read(table.unpack(reads))
  end
  local rows, _, verdict = run.answer(job.command, job.name, trace, lists.copy(job.values))
  local part, status = nil, "done"
  if job.values.total then
    part = part_of_total(job, trace)
  end
  rows = rows or errors.fail(job.name .. " gives no table")
  if verdict then
    status = "check failed"
  end
  return {
    worker.outcome(status, verdict, settings.log:take(), rows:notes()),
    opened(),
    rows,
    part,
  }
end

---@param plan string
---@param shard integer
---@param job_of fun(arguments: string[]): lutra.BatchJob
function worker.run(plan, shard, job_of)
  local unreadable = "cannot read %s; every machine must see the same files, and run the same lutra"
  local words, items = table.unpack(store.read(plan) or errors.fail(unreadable:format(plan)))
  local arguments = words:values "text"
  local folder = table.remove(arguments, 1)
  if not lfs.chdir(folder) then
    errors.fail(
      ("cannot enter %s; every machine must see the same files under the same names"):format(folder)
    )
  end
  inputs.watch(function()
    return false
  end)
  settings.is_batch = true
  local job = job_of(arguments)
  run.apply_global { strict = job.values.strict }
  for _, path, part in items:where("shard == $shard", { shard = shard }):rows("trace", "part") do
    if not lfs.attributes(plan) then
      return -- the batch has been stopped
    elseif not lfs.attributes(part) then
      ---@type boolean, any
      local ok, result = xpcall(answer, errors.as_failure, job, path)
      if ok then
        store.write(part, result)
      else
        store.write(
          part .. ".failed",
          { worker.outcome("failed", tostring(result), settings.log:take()) }
        )
      end
    end
  end
end

return worker
