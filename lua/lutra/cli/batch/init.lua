-- One command over many traces. Each trace's answer is a part of its own under DIR/parts, named by the
-- trace and the question. So workers share nothing, and a second run does only what is missing.
local cells = require "lutra.write.cells"
local core = require "lutra.core"
local engines = require "lutra.cli.batch.engines"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local folders = require "lutra.base.folders"
local inputs = require "lutra.cli.batch.inputs"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local merge = require "lutra.cli.batch.merge"
local new_builder = require "lutra.table.builder"
local opened = require "lutra.base.inputs"
local place_where = require "lutra.cli.command.where"
local options = require "lutra.base.options"
local settings = require "lutra.base.settings"
local open = require "lutra.read.open"
local store = require "lutra.cli.batch.store"
local tables = require "lutra.table"
local worker = require "lutra.cli.batch.worker"

---The options of a batch, beside those of its command.
---@class lutra.BatchOptions: lutra.Options
---@field traces string[]
---@field list? string
---@field output string
---@field format string
---@field total boolean
---@field engine string
---@field sshlogin string[]
---@field engine_option string[]
---@field shards? integer
---@field jobs? integer
---@field memory? integer
---@field strict? boolean

---@class lutra.BatchJob
---@field name string # of the command
---@field command lutra.Command
---@field values lutra.BatchOptions
---@field arguments string[] # as typed
---@field question string[] # the keys of the values on which an answer depends

-- What a shard holds, unless there would then be too few or too many. Slurm's arrays end at 1000.
local SHARD_TRACES, SHARD_BYTES, MOST_SHARDS = 100, 1 << 28, 1000

---@param values lutra.BatchOptions
---@return string[]
local function traces_of(values)
  local paths = lists.extend({}, values.traces)
  if values.list then
    local text = open.files(values.list, { text = true }):bytes()
    local entry = "[^\r\n]+"
    if text:find "\0" then
      entry = "[^\0]+"
    end
    for name in text:gmatch(entry) do
      if name:find "%S" then
        table.insert(paths, name)
      end
    end
  end
  if #paths == 0 or lists.has(paths, "-") then
    errors.fail("give the traces' files, or --list FILE; see lutra batch --help", 2)
  end
  return paths
end

---A file may name others beside it, so a link to it from another folder is another trace.
---@param path string
---@return string # the same for all paths of one trace
local function identity_of(path)
  local folder
  if lfs.attributes(path, "mode") == "file" then
    folder = core.real_path(path:match "^.*/" or ".")
  end
  return (core.real_path(path) or path) .. "\0" .. (folder or "")
end

---@param job lutra.BatchJob
---@param paths string[]
---@param folder string # of the parts
---@return lutra.Table # `trace`, `part` and `bytes`
local function items_of(job, paths, folder)
  local question, items, seen =
    inputs.question(job), new_builder { "trace:text", "part:text", "bytes:int" }, {}
  for _, path in ipairs(paths) do
    local real = identity_of(path)
    if seen[real] then
      settings.log:warn(("%s is given twice, and counts once"):format(path))
    else
      items:add(
        path,
        folder .. "/" .. core.hash(question .. real),
        lfs.attributes(path, "size") or 0
      )
    end
    seen[real] = true
  end
  return items:finish()
end

---A part that stayed would be taken for this run's answer.
---@param path string
local function remove(path)
  local _, cause = os.remove(path)
  if lfs.attributes(path) then
    errors.fail("cannot remove an answer that no longer holds: " .. cause)
  end
end

---Removes the failures, and the answers that are damaged or whose inputs have changed.
---@param items lutra.Table
local function forget_stale(items)
  for _, part in items:rows "part" do
    remove(part .. ".failed")
    local answer = store.read(part)
    if not answer or not inputs.are_unchanged(answer[2]) then
      remove(part)
    end
  end
end

---@param items lutra.Table
---@return lutra.Table
local function unanswered(items)
  return items
    :map("part", "answered:bool", function(part)
      return worker.file_of(part) ~= nil
    end)
    :where "not answered"
end

---@param items lutra.Table
---@param shards integer
---@return lutra.Table # each with its `shard`, from 1
local function dealt(items, shards)
  return items:with({ shard = "(row() - 1) % $shards + 1" }, { shards = shards })
end

---Runs the items in so many shards. Its files go again; the last words of its workers are returned.
---@param job lutra.BatchJob
---@param items lutra.Table
---@param shards integer
---@param folder string
---@return string[] # by shard
---@return string? # the engine's complaint
local function run_round(job, items, shards, folder)
  shards = math.min(shards, #items)
  -- The plan is a temporary file, which goes if a signal ends the batch. Its workers then stop.
  local file, plan = core.create(folder .. "/plan-XXXXXX", folder .. "/plan")
  if not file then
    errors.fail(("cannot write in %s: %s"):format(folder, plan))
  end
  assert(file):close()
  store.write(plan, {
    store.of_list(lists.extend({ lfs.currentdir() }, job.arguments)),
    dealt(items, shards),
  })
  local complaint =
    engines.run { plan = plan, shards = shards, processes = core.jobs(), options = job.values }
  local last_words = {}
  for shard = 1, shards do
    local path = ("%s.%d.log"):format(plan, shard)
    if lfs.attributes(path) then
      last_words[shard] = open.files(path):bytes(-400):match "([^\n]*)\n*$"
    end
    os.remove(path)
  end
  core.finish_file(plan)
  for _, ending in ipairs { ".sh", ".shards" } do
    os.remove(plan .. ending)
  end
  return last_words, complaint
end

---Runs one round. A trace that had a shard to itself, and has no answer, has ended its worker.
---@param job lutra.BatchJob
---@param items lutra.Table
---@param shards integer
---@param folder string
---@return lutra.Table # the first item with no answer in each shard that had others too
local function attempt(job, items, shards, folder)
  local last_words, complaint = run_round(job, items, shards, folder)
  local missing = unanswered(dealt(items, shards))
  if #missing == #items and not next(last_words) then
    errors.fail("no shard ran: " .. (complaint or ("does every machine see %s?"):format(folder)))
  elseif #items > shards then
    return missing:distinct "shard"
  end
  for _, part, shard in missing:rows("part", "shard") do
    local said = last_words[shard]
    if not said or said == "" then
      said = complaint or "it was killed"
    end
    local outcome = worker.outcome("failed", "its process ended early: " .. said, {})
    store.write(part .. ".failed", { outcome })
  end
  return missing:head(0)
end

---A trace that ends its worker takes the rest of the shard with it. So each suspect runs again alone,
---and then the rest do. No round has more shards than the first may.
---@param job lutra.BatchJob
---@param missing lutra.Table
---@param folder string
local function complete(job, missing, folder)
  local by_count, by_size =
    math.ceil(#missing / SHARD_TRACES), missing:value "sum(bytes)" // SHARD_BYTES
  local usual = math.max(core.jobs(), by_count, by_size)
  local shards = math.min(math.max(job.values.shards or usual, 1), MOST_SHARDS)
  repeat
    local suspects = attempt(job, missing, shards, folder)
    if #suspects > 0 then
      attempt(job, suspects, shards, folder)
    end
    missing = unanswered(missing)
  until #missing == 0
end

---@param outcomes lutra.Table
---@param folder string
local function conclude(outcomes, folder)
  local failed, checks =
    outcomes:where "status == 'failed'", outcomes:value "count(status == 'check failed')"
  local warned = outcomes:value "count(warnings > 0)"
  local noted = outcomes:where "notes"
  if #noted > 0 then
    local note = "note: %s/status.csv has notes on %d of the traces. The first says: %s"
    settings.log:say(note:format(folder, #noted, noted:get "notes"))
  end
  if warned > 0 then
    settings.log:warn(("traces with warnings: %d; see %s/status.csv"):format(warned, folder))
  end
  if #failed > 0 then
    errors.fail(
      ("traces that failed: %d; see %s/status.csv (first: %s)"):format(
        #failed,
        folder,
        failed:get "message"
      )
    )
  elseif checks > 0 then
    errors.fail(("traces whose check failed: %d; see %s/status.csv"):format(checks, folder), 3)
  end
end

---@param folder string
---@param format string
---@param results table<string, lutra.Table?>
local function save_results(folder, format, results)
  local written = {}
  files.save_all(folder, function(save)
    for name, rows in pairs(results) do
      local kind = format
      if name == "status" then
        kind = "csv"
      end
      written[name .. "." .. kind] = true
      save(name .. "." .. kind, function(file)
        rows:write(file, kind)
      end)
    end
  end)
  for _, path in ipairs(folders.files(folder, 1)) do
    local name = path:match "[^/]*$"
    if (name:find "^result%." or name:find "^total%.") and not written[name] then
      print("Not from this run: " .. cells.show(path))
    end
  end
end

---@param folder string
---@return string # the real path of its folder of parts
local function prepare(folder)
  local existing = folder
  while not lfs.attributes(existing) and existing ~= "." do
    existing = existing:match "^(.+)/" or "."
  end
  local input = opened.folder_around(existing .. "/parts")
  if input then
    local problem = "cannot write %s: it is inside the input folder %s; choose a place outside"
    errors.fail(problem:format(folder, input))
  end
  files.make_folder(folder)
  files.make_folder(folder .. "/parts")
  return assert(core.real_path(folder .. "/parts"))
end

---@param job lutra.BatchJob
---@param parts lutra.Table # as the workers give them, end to end
---@return lutra.Table
local function total_of(job, parts)
  local values = lists.copy(job.values)
  local undecided = place_where(job.command, values)
  if undecided and parts:value "count(_for_answer)" > 0 then
    undecided.fits(tables.NOTHING)
  end
  parts = parts:drop "_for_answer"
  return options.blaming(job.command.options, values, job.command.total.merge, parts, values)
end

---Nothing may be written over a trace, or into one that is a folder.
---@param job lutra.BatchJob
---@param paths string[]
local function protect_traces(job, paths)
  local all = lists.extend({}, paths)
  for _, option in ipairs(job.command.options or {}) do
    if option.type == "trace" then
      lists.extend(all, lists.of(job.values[options.key_of(option)]))
    end
  end
  for _, path in ipairs(all) do
    opened.protect(path)
  end
end

local HEADLINE = "Traces: %d, of which %d were done before. Rows: %d, in %s/result.%s"

---@param job lutra.BatchJob
return function(job)
  local values, paths = job.values, traces_of(job.values)
  protect_traces(job, paths)
  local folder = prepare(values.output)
  local items = items_of(job, paths, folder)
  forget_stale(items)
  local missing = unanswered(items)
  if #missing > 0 then
    complete(job, missing, folder)
  end
  local outcomes, rows, parts = merge(items)
  rows = rows or outcomes:select("trace"):head(0)
  local total
  if parts then
    total = total_of(job, parts)
  end
  save_results(values.output, values.format, { result = rows, total = total, status = outcomes })
  print(HEADLINE:format(#items, #items - #missing, #rows, cells.show(values.output), values.format))
  if total then
    total:write(io.stdout)
  end
  conclude(outcomes, values.output)
end
