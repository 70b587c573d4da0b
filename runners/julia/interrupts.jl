# Stopping a job. Julia throws SIGINT into whichever task ran last, so the host sends a control line instead, and a
# thread of the runner's picks the way. If the event loop answers, the job is waiting, and the exception is scheduled
# into its task. If not, code is running, and SIGINT reaches it at its next allocation or call.
#
# The runner's own tasks hold SIGINT back at all times, but for the span of `interruptible`.

"How long the event loop may take to answer."
const GRACE_MICROSECONDS = 20_000
"One a millisecond, until the host's next interrupt is due."
const COMPILER_POLLS = 200
"After this many interrupts the host's SIGTERM is near, on which Julia prints every thread's backtrace."
const HOPELESS = 7

mutable struct Control
    "The job that an interrupt would reach, or -1."
    @atomic job::Int
    @atomic finished_job::Int
    @atomic interrupts::Int
    "Set for each interrupt, and cleared by whoever delivers it."
    @atomic undelivered::Bool
    @atomic signalled::Bool
    "Whether the job's task is where an exception may be thrown into it."
    exposed::Bool
    wake::Union{Base.AsyncCondition,Nothing}
    task::Union{Task,Nothing}
    "A running total by which Julia decides to force a SIGINT into any code, its own compiler included."
    pressure::Float64
    last_signal::Float64
end

const CONTROL = Control(-1, -1, 0, false, false, false, nothing, nothing, 0.0, 0.0)

is_stopping() = (@atomic CONTROL.interrupts) > 0
is_hopeless() = (@atomic CONTROL.interrupts) >= HOPELESS

"Makes a blocking call that does not hold up the garbage collector."
macro gc_safe(call)
    return quote
        state = @ccall jl_gc_safe_enter()::Int8
        result = $(esc(call))
        @ccall jl_gc_safe_leave(state::Int8)::Cvoid
        result
    end
end

pause(microseconds::Int) = @gc_safe @ccall usleep(microseconds::Cuint)::Cint

function watch_control(::Ptr{Cvoid})
    buffer, id = Ptr{UInt8}(Libc.malloc(1)), 0
    while (count = @gc_safe @ccall read(CONTROL_FD::Cint, buffer::Ptr{UInt8}, 1::Csize_t)::Cssize_t) != 0
        count < 0 && (Libc.errno() == Libc.EINTR ? continue : break)
        byte = unsafe_load(buffer)
        if UInt8('0') <= byte <= UInt8('9')
            id = 10id + (byte - UInt8('0'))
        elseif byte == UInt8('\n')
            interrupt_job(id)
            id = 0
        end
    end
    # Julia cannot always take leave of a thread that it adopted.
    while true
        pause(1 << 30)
    end
end

"Whether the job is running, or is yet to start, which a busy task can prevent."
is_pending(id::Int) = id != (@atomic CONTROL.finished_job) && (@atomic CONTROL.job) in (id, -1)

function interrupt_job(id::Int)
    is_pending(id) || return nothing
    had_started = id == (@atomic CONTROL.job)
    had_started && (@atomic CONTROL.interrupts += 1) == HOPELESS && silence_julia()
    @atomic CONTROL.undelivered = true
    @ccall uv_async_send((CONTROL.wake::Base.AsyncCondition).handle::Ptr{Cvoid})::Cint
    pause(GRACE_MICROSECONDS)
    # The interrupt overtook its job, whose start has cleared it.
    !had_started && id == (@atomic CONTROL.job) && return interrupt_job(id)
    outwait_compiler() || return nothing
    pressure = CONTROL.pressure * exp(CONTROL.last_signal - time()) + 0.3
    pressure < 0.95 && claim_interrupt() || return nothing
    CONTROL.pressure, CONTROL.last_signal = pressure, time()
    @atomic CONTROL.signalled = true
    is_pending(id) && @ccall kill(RUNNER_PID[]::Cint, Base.SIGINT::Cint)::Cint
    return nothing
end

"The job's task's current world age, which Julia keeps in the word after its GC stack."
const TASK_WORLD = Ref{Ptr{UInt}}(C_NULL)

"In Julia 1.10, SIGINT within the compiler leaves broken code behind. Inference runs in an older world."
function is_compiling()
    @static if VERSION < v"1.11-"
        return unsafe_load(TASK_WORLD[]) < OWN_WORLD[] || unsafe_load(cglobal(:jl_codegen_lock, UInt)) != 0
    else
        return false
    end
end

function outwait_compiler()
    for _ in 1:COMPILER_POLLS
        is_compiling() || return true
        pause(1_000)
    end
    return false
end

claim_interrupt() = @atomicswap CONTROL.undelivered = false

function silence_julia()
    null = @ccall open("/dev/null"::Cstring, Base.Filesystem.JL_O_WRONLY::Cint)::Cint
    @ccall dup2(null::Cint, 2::Cint)::Cint
    @ccall close(null::Cint)::Cint
end

function interrupt_waiting_jobs()
    Base.sigatomic_begin()
    while true
        wait(CONTROL.wake::Base.AsyncCondition)
        claim_interrupt() && CONTROL.exposed && is_stopping() || continue
        schedule(CONTROL.task::Task, InterruptException(); error=true)
    end
end

function listen_for_interrupts()
    CONTROL.wake, CONTROL.task = Base.AsyncCondition(), current_task()
    @static VERSION < v"1.11-" && (TASK_WORLD[] = @ccall(jl_get_pgcstack()::Ptr{UInt}) + sizeof(UInt))
    schedule(Task(interrupt_waiting_jobs))
    entry = @cfunction(watch_control, Ptr{Cvoid}, (Ptr{Cvoid},))
    @ccall pthread_create(Ref{UInt}()::Ref{UInt}, C_NULL::Ptr{Cvoid}, entry::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})::Cint
end

struct Failure
    error::Any
    backtrace::Vector{Any}
end

"Runs `work` with interrupts let in. Gives its result, or a `Failure`."
function interruptible(@nospecialize(work), @nospecialize(arguments...))
    CONTROL.exposed = true
    try
        Base.sigatomic_end()
        result = invokelatest(work, arguments...)
        Base.sigatomic_begin()
        return result
    catch error
        # SIGINT can overtake an exception that was scheduled too, which would then be thrown at the next wait.
        current_task()._isexception = false
        return Failure(error, catch_backtrace())
    finally
        CONTROL.exposed = false
    end
end

function arm(id::Int)
    Base.exit_on_sigint(false)
    @atomic CONTROL.undelivered = false
    @atomic CONTROL.interrupts = 0
    @atomic CONTROL.job = id
end

"Ends the job's exposure, and tells whether it was interrupted. A SIGINT still on its way is taken here."
function disarm()
    @atomic CONTROL.finished_job = @atomic CONTROL.job
    @atomic CONTROL.job = -1
    claim_interrupt()
    if @atomicswap CONTROL.signalled = false
        pause(5_000)
        interruptible(is_stopping)
    end
    return (@atomicswap CONTROL.interrupts = 0) > 0
end
