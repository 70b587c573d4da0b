# Frames on descriptor 3 and queries on descriptor 4. Frames are read through the event loop, so that the user's tasks
# run between cells. Writes block, so no task switch can tear one.

const FRAMES_FD, QUERIES_FD, CONTROL_FD = Cint(3), Cint(4), Cint(5)
const F_SETFD, F_GETFL, F_SETFL = Cint(2), Cint(3), Cint(4)
const O_NONBLOCK = Cint(Base.Filesystem.JL_O_NONBLOCK)

const FRAMES = Ref{Base.PipeEndpoint}()
const JOBS = Channel{Object}(Inf)
const REPLIES = Dict{Int,Channel{Object}}()
const LAST_NUMBER = Threads.Atomic{Int}(0)
const CHANNEL_LOCK = ReentrantLock()
const QUERY_LOCK = ReentrantLock()
"The methods as they were before any cell ran."
const OWN_WORLD = Ref{UInt}(0)
const RUNNER_PID = Ref{Cint}(0)

fcntl(fd::Cint, command::Cint, value::Cint=Cint(0)) = @ccall fcntl(fd::Cint, command::Cint; value::Cint)::Cint
keep_from_children(fd::Cint) = fcntl(fd, F_SETFD, Cint(1))
make_blocking(fd::Cint) = fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK)
next_number() = Threads.atomic_add!(LAST_NUMBER, 1) + 1

"Whether this is not the serving process, but a copy that a cell made with `ccall(:fork, …)`."
is_forked() = getpid() != RUNNER_PID[]
exit_now(status::Integer) = @ccall _exit(status::Cint)::Union{}

struct PollFd
    fd::Cint
    events::Cshort
    returned::Cshort
end

function write_all(fd::Cint, bytes::Ptr{UInt8}, count::Int)
    POLLOUT = 4
    while count > 0
        written = @ccall write(fd::Cint, bytes::Ptr{UInt8}, count::Csize_t)::Cssize_t
        if written >= 0
            bytes += written
            count -= written
        elseif Libc.errno() == Libc.EAGAIN
            @ccall poll(PollFd(fd, POLLOUT, 0)::Ref{PollFd}, 1::Cuint, (-1)::Cint)::Cint
        elseif Libc.errno() != Libc.EINTR
            systemerror("write")
        end
    end
end

write_all(fd::Cint, text::String) = GC.@preserve text write_all(fd, pointer(text), sizeof(text))

function line_for(type::String, fields::Fields)
    out = IOBuffer()
    write_json(out, pushfirst!(copy(fields), "type" => type))
    position(out) < MAX_FRAME_BYTES || throw(too_large())
    write(out, UInt8('\n'))
    return String(take!(out))
end

function post(line::String)
    is_forked() && error("A process that a cell forked cannot reach the host. Use a task instead.")
    disable_sigint(() -> @lock CHANNEL_LOCK write_all(FRAMES_FD, line))
    return nothing
end

post(type::String, fields::Fields) = post(line_for(type, fields))

"Sends a frame and waits for its reply. The items that come ahead of that are added to `sent`."
function request(type::String, fields::Fields, sent::Vector{Any})
    call, inbox = next_number(), Channel{Object}(Inf)
    try
        disable_sigint(() -> @lock CHANNEL_LOCK REPLIES[call] = inbox)
        post(type, pushfirst!(fields, "call" => call))
        while true
            reply = take!(inbox)
            haskey(reply, "more") || return reply
            append!(sent, decode(reply["payload"]::Object)::Vector{Any})
        end
    finally
        disable_sigint(() -> @lock CHANNEL_LOCK delete!(REPLIES, call))
    end
end

function read_frames()
    Base.sigatomic_begin()
    line = IOBuffer()
    while !isempty((chunk = next_chunk(FRAMES[]);))
        start = 1
        while (stop = findnext(==(UInt8('\n')), chunk, start)) !== nothing
            write(line, view(chunk, start:stop))
            deliver(parse_frame(String(take!(line))))
            start = stop + 1
        end
        write(line, view(chunk, start:length(chunk)))
    end
    shut_down()
end

# `readline` would take a lock for each byte, and `readavailable` would make a large buffer for each frame.
function next_chunk(frames::Base.PipeEndpoint)
    try
        return eof(frames) ? UInt8[] : read!(frames, Vector{UInt8}(undef, bytesavailable(frames)))
    catch error
        error isa Base.IOError ? UInt8[] : rethrow()
    end
end

function deliver(frame::Object)
    inbox = frame["type"] == "reply" ? @lock(CHANNEL_LOCK, get(REPLIES, frame["call"]::Int, nothing)) : JOBS
    return inbox === nothing || put!(inbox, frame)
end

# Everything in a large frame stays alive, so collecting while it is parsed frees nothing.
function parse_frame(line::String)
    collecting = sizeof(line) > 1 << 16 && GC.enable(false)
    frame = parse_json(line)::Object
    collecting && GC.enable(true)
    return frame
end

"Julia's own exit runs `atexit` hooks and the finalizers that flush open files."
shut_down() = invoke(exit, Tuple{Any}, 0)

"Returns once the host has taken in all earlier output and frames."
function sync()
    is_forked() && return nothing
    query = "{\"type\":\"sync\",\"id\":$(string(next_number()))}\n"
    answer = Vector{UInt8}(undef, sizeof(query))
    disable_sigint() do
        @lock QUERY_LOCK begin
            write_all(QUERIES_FD, query)
            missing_bytes = length(answer)
            while missing_bytes > 0
                count = @ccall read(QUERIES_FD::Cint, answer::Ptr{UInt8}, missing_bytes::Csize_t)::Cssize_t
                count > 0 ? (missing_bytes -= count) : count < 0 && Libc.errno() == Libc.EINTR || break
            end
        end
    end
    return nothing
end
