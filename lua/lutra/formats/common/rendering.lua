-- How Android and OpenHarmony name the parts of a frame. To change a name:
--   lutra new override formats/common/rendering
--
-- formats/common/frames says which slices are frames. Each entry here is a Lua pattern for a slice's name.
return {
  android = {
    -- The UI thread's part of a frame, and the render thread's. The capture is the frame's token.
    ui = "^Choreographer#doFrame ?(%-?%d*)$",
    draw = "^DrawFrames? ?(%-?%d*)$",
    -- A frame of a main thread with this inside is drawn there, in software.
    software = "^queueBuffer$",
    -- The name of the counter that flips at each vsync.
    vsync = "VSYNC-app",
  },
  openharmony = {
    -- The captures are the vsync's time and the deadline, on the monotonic clock, and the frame's token.
    frame = "^ReceiveVsync.*now: ?(%d+).*expectedEnd: ?(%d+).*vsyncId: ?(%d+)",
    -- A frame with this inside is an app's. The capture names its transaction.
    app = "MarshRSTransactionData.*transactionFlag: ?%[([%d, ]+)%]",
    -- A frame with this inside is the render service's.
    render = "RSMainThread::DoComposition",
    -- The capture lists the transactions that the render service's frame shows, each in brackets.
    shows = "RSMainThread::ProcessCommandUni(.*)",
    -- The GPU's part of the render service's frame.
    gpu = "^M: ?Frame queued",
  },
}
