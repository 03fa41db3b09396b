-- The inputs that several races share.
local host = require "spec.support.host"
local lutra = require "lutra"

local inputs = { FORMATS = { "ftrace", "ascend", "pocl", "utrace", "simgrid" } }

function inputs.generate(format, path, megabytes)
  local bench = require("spec.bench." .. format)
  bench.generate(path, math.floor(megabytes * 1000000), 1)
  return bench
end

-- Real ftrace text, repeated with its times shifted. Nil without the shared folder.
function inputs.repeated(name, path, megabytes, copies)
  local real = host.shared("ftrace/corpus/" .. name)
  if not real then
    return nil
  end
  local events = lutra.open(real).events:where "ts > 0"
  local text = table.concat(events:select("line = raw"):values "line", "\n") .. "\n"
  local seconds = events:value "max(ts) - min(ts)" // 1000000000 + 2
  local file <close> = assert(io.open(path, "wb"))
  for copy = 0, (copies or math.ceil(megabytes * 1000000 / #text)) - 1 do
    assert(file:write((text:gsub(" (%d+)(%.%d%d%d%d%d%d: )", function(whole, rest)
      return (" %d%s"):format(whole + copy * seconds, rest)
    end))))
  end
  return true
end

-- A binary capture, from the shared folder's generator. Nil without that folder.
function inputs.capture(format, path, megabytes, options)
  local generator = host.shared(format .. "/gen.py")
  local command = generator
    and ("/usr/bin/python3 -B %s %s --mb %d %s"):format(
      host.quote(generator),
      host.quote(path),
      megabytes,
      options or ""
    )
  return command and assert(host.shell(command).status == 0)
end

-- A real start of an Android app, repeated as the file `in`. Nil without the shared folder.
function inputs.repeated_start(folder, megabytes)
  local real = host.shared "mobile/corpus/android15_cold_start.pftrace.zst"
  if not real then
    return nil
  end
  host.shell(("zstd -dc %s > real"):format(host.quote(real)), folder)
  local repeater = host.quote(host.shared "../tools/repeat/repeat_perfetto.py")
  assert(host.shell(("python3 %s real %d in"):format(repeater, megabytes), folder).status == 0)
  return true
end

-- Made-up ftrace text of that size, exported in Perfetto's format as the file `in`.
function inputs.exported(folder, megabytes)
  inputs.generate("ftrace", folder .. "/text", megabytes)
  assert(host.shell("lutra export text --as perfetto -o in", folder).status == 0)
end

return inputs
