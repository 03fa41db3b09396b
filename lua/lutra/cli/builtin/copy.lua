local cells = require "lutra.write.cells"
local commands = require "lutra.cli.command"
local copies = require "lutra.cli.copies"
local errors = require "lutra.base.errors"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local open = require "lutra.read.open"
local overrides = require "lutra.trace.overrides"
local own = require "lutra.cli.own"
local search = require "lutra.trace.search"

---@param wanted string
local function copy(wanted)
  local list = {}
  for _, file in ipairs(own.bundled_called(wanted)) do
    local text = search.text_of(file.path)
    table.insert(list, { path = file.relative, text = text })
    table.insert(list, { path = search.ORIGINS .. file.relative, text = text, is_record = true })
  end
  own.install(list)
end

---@param before string # a path
---@param after string
---@param labels string[] # for the two
local function print_changes(before, after, labels)
  local result, cause = open.program {
    "diff",
    "-u",
    "-a",
    "--label",
    labels[1],
    "--label",
    labels[2],
    "--",
    before,
    after,
  }
  if not result then
    errors.fail("cannot run diff: " .. cause)
  elseif result.status > 1 then
    errors.fail("cannot run diff: " .. result.err:bytes())
  else
    io.stdout:write(result.out:bytes())
  end
end

---@param file lutra.File
---@param bundled string # its path
local function compare(file, bundled)
  local origin = copies.origin_of(file)
  local shown = cells.show(file.path)
  if overrides.original_named_in(file.path) then
    return print(shown .. " adds to the original, so it follows later fixes.")
  elseif not lfs.attributes(origin) then
    print(
      shown .. " has no record of what it was copied from, so it is compared with today's file."
    )
    return print_changes(bundled, file.path, { "bundled", "yours" })
  end
  local copied = search.text_of(origin)
  local is_edited, is_outdated =
    copied ~= search.text_of(file.path), copied ~= search.text_of(bundled)
  if is_outdated and not is_edited then
    return print(shown .. " is as it was copied, so lutra's newer file is used. You may remove it.")
  elseif is_edited then
    print(shown .. " has these changes of yours:")
    print_changes(origin, file.path, { "copied", "yours" })
  else
    print(shown .. " is as it was copied.")
  end
  if is_outdated then
    print "The bundled file has changed since, and your copy misses this:"
    print_changes(origin, bundled, { "copied", "bundled" })
  else
    print "The bundled file has not changed since."
  end
end

---@param wanted? string
local function compare_all(wanted)
  local files = search.bundled_files()
  if wanted then
    files = own.bundled_called(wanted)
  end
  local chosen = lists.map(files, function(file)
    return file.title
  end)
  local count = 0
  for _, file in ipairs(search.own_files()) do
    if lists.has(chosen, file.title) then
      if count > 0 then
        print()
      end
      compare(file, assert(search.find_bundled(file.kind, file.name)))
      count = count + 1
    end
  end
  if count == 0 then
    print(("You have no copy of %s."):format(cells.show(wanted or "a bundled file")))
  end
end

---@class lutra.CopyOptions: lutra.Options
---@field name? string
---@field diff boolean

return commands.define {
  summary = "Copy a bundled command, format, model, analysis or layout into your folder, to edit it",
  group = "extend",
  description = "lutra then uses your copy in place of the bundled file. A bare NAME copies every file of that name; "
    .. "a path such as scripts/NAME, layouts/NAME or formats/NAME/FILE copies only that. "
    .. "To change a single entry, use lutra new override NAME.",
  input = false,
  own_output = true,
  options = {
    { "name", help = "such as top, ftrace or layouts/ffrt" },
    {
      "--diff",
      type = "flag",
      help = "show what you have changed in your copies, and what has changed in the bundled files since",
    },
  },
  ---@param options lutra.CopyOptions
  run = function(_, options)
    if options.diff then
      compare_all(options.name)
    else
      copy(options.name or errors.fail("give what to copy: lutra copy NAME", 2))
    end
  end,
}
