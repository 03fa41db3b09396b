-- A window of 200 ms from the middle of a large trace, in Perfetto's format, beside `top` on the whole trace.
local host = require "spec.support.host"
local lutra = require "lutra"

local LENGTH, MOST_BYTES = 200000000, 5000000

local function race_on(folder)
  local slices = lutra.open(folder .. "/in").slices
  local export = ("lutra export in --from %dns --for %dns -o window.pftrace"):format(
    slices:value "median(ts)",
    LENGTH
  )
  assert(host.shell(export, folder).status == 0)
  local size = #host.read(folder .. "/window.pftrace")
  assert(size < MOST_BYTES, "the window takes " .. lutra.show(size, "bytes"))
  return {
    { "lutra top", "lutra top in" },
    { ("a window of 200 ms, which takes %s"):format(lutra.show(size, "bytes")), export },
    outputs = "window.pftrace",
  }
end

-- `repeated` writes real ftrace text many times over, and `repeated_start` an Android trace.
return function(define, repeated, repeated_start)
  define("window-ftrace", function(folder, megabytes)
    return repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 100) and race_on(folder)
  end)

  define("window-android", function(folder, megabytes)
    return repeated_start(folder, megabytes or 100) and race_on(folder)
  end)

  define("window-chrome", function(folder, megabytes)
    local generator = host.shared "chrome/gen.py"
    return generator
      and host.shell(
        ("/usr/bin/python3 -B %s %d in"):format(host.quote(generator), megabytes or 100),
        folder
      ).status == 0
      and race_on(folder)
  end)
end
