# Takes jobs from the host, one at a time, and answers each exactly once.

const DISTRIBUTED = Base.PkgId(Base.UUID("8ba89e20-285c-5b6f-9357-94700520ee1b"), "Distributed")
const INTERACTIVE_UTILS = Base.PkgId(Base.UUID("b77e0a4c-d291-57a0-90e8-8db25a27a240"), "InteractiveUtils")
"What the REPL has at hand from InteractiveUtils, which is loaded when a cell first names one."
const REPL_NAMES = [:subtypes, :supertypes, :methodswith, :varinfo, :versioninfo, :var"@which", :var"@code_lowered",
                    :var"@code_typed", :var"@code_warntype", :var"@code_llvm", :var"@code_native"]

"The cell that is running."
mutable struct Cell
    const names::Set{Symbol}
    statement::Union{LineNumberNode,Nothing}
end

place(cell::Cell) = cell.statement === nothing ? nothing : "$(cell.statement.file):$(cell.statement.line)"

function serve(frames::Base.PipeEndpoint, home::String)
    Base.sigatomic_begin()
    foreach(paths -> filter!(!=(home), paths), (DEPOT_PATH, LOAD_PATH))
    RUNNER_PID[], OWN_WORLD[] = getpid(), Base.get_world_counter()
    foreach(keep_from_children, (FRAMES_FD, QUERIES_FD, CONTROL_FD))
    foreach(make_blocking, (QUERIES_FD, CONTROL_FD))
    capture_output()
    pushdisplay(CellDisplay())
    import_names(Helpers)
    listen_for_interrupts()
    FRAMES[] = frames
    errormonitor(schedule(Task(read_frames)))
    append!(TOOL_NAMES, Symbol[Symbol(name::String) for name in take!(JOBS)["tools"]::Vector{Any}])
    executable = joinpath(Sys.BINDIR, Base.julia_exename())
    post("ready", Fields(["version" => string(VERSION), "executable" => executable, "pid" => Int(getpid())]))
    while true
        post(answer(take!(JOBS)))
    end
end

function import_names(from::Module)
    alias = Symbol("#", nameof(from))
    Core.eval(Main, Expr(:toplevel, Expr(:const, Expr(:(=), alias, from)), Expr(:using, Expr(:., :., alias))))
end

function answer(job::Object)
    id, cell = job["id"]::Int, Cell(Set{Symbol}(), nothing)
    restore_output()
    arm(id)
    outcome = interruptible(perform, job, cell)
    is_forked() && exit_now(outcome isa Failure)
    error = outcome isa Failure ? outcome.error : nothing
    if outcome isa Failure && !is_stopping()
        job["type"] == "run" && setglobal!(Helpers, :_error, innermost(outcome).error)
        outcome = interruptible(failed, outcome, cell)
    end
    is_stopping() && cancel_tasks(id)
    stopped = disarm()
    Libc.flush_cstdio()
    isempty(TASKS) || report_failed_tasks(error)
    invokelatest(note_names, cell.names)
    outcome isa Fields && return done_line(id, outcome)
    stopped || return done_line(id, invokelatest(failed, outcome, cell))
    # The host allows a stop little time, so this is called in the runner's own world, which no package invalidates.
    line = running_line(outcome::Failure)
    return done_line(id, Fields(["stopped" => true, "at" => line === nothing ? place(cell) : line]))
end

failed(failure::Failure, cell::Cell) = Fields(["error" => describe(failure, place(cell))])

function done_line(id::Int, fields::Fields)
    common = Fields(["id" => id, "names" => take_new_names()])
    try
        return line_for("done", [common; fields])
    catch error
        return line_for("done", push!(common, "error" => invokelatest(describe, Failure(error, Any[]), nothing)))
    end
end

function perform(job::Object, cell::Cell)::Fields
    type = job["type"]::String
    type == "run" && return run_cell(job["code"]::String, job["name"]::String, cell)
    return invokelatest(inspect, type, job)
end

function inspect(type::String, job::Object)
    if type == "variables"
        types = IdDict{Any,String}()
        variables = Any[describe_variable(name, types) for name in first(variable_names(), job["limit"]::Int)]
        return Fields(["payload" => Fields(["data" => variables])])
    end
    name = job["name"]::String
    type == "get" && return Fields(["payload" => encode(fetch_variable(name))])
    value = decode(job["payload"]::Object)
    type == "set" && (assign_variable(name, value); return Fields())
    result = fetch_variable(name)(value...)
    return Fields(["payload" => encode(result isa Task ? fetch(result) : result)])
end

function run_cell(code::String, name::String, cell::Cell)
    tree = Expr(:toplevel, statements(Meta.parseall(code; filename=name), Any[])...)
    ends_in_read = !isempty(tree.args) && Meta.isexpr(tree.args[end], :call, 2) && tree.args[end].args[1] === :read
    value = try
        evaluate(tree, cell)
    catch error
        error isa SystemExit && error.status == 0 ? nothing : rethrow()
    end
    value === nothing && return Fields()
    setglobal!(Base.MainInclude, :ans, value)
    hides_value(code) && return Fields()
    return ends_in_read && value isa Vector{UInt8} ? invokelatest(present_file, value) : invokelatest(present, value)
end

"`read(path)` is Base's and gives bytes, but a cell that ends in it means to see the text."
function present_file(bytes::Vector{UInt8})
    text = String(copy(bytes))
    isvalid(text) && '\0' ∉ text || return present(bytes)
    return Fields(["value" => "$(summary(bytes)), as text:\n$(printed(MAX_VALUE_BYTES, write, text))"])
end

function evaluate(tree::Expr, cell::Cell)
    # A cell with a syntax error does nothing.
    for statement in tree.args
        Meta.isexpr(statement, (:error, :incomplete)) && Core.eval(Main, statement)
    end
    gather_names!(cell.names, tree)
    # Code that may be sent to a worker process must not refer to the runner, which is not there.
    if :Distributed ∉ cell.names && !Base.root_module_exists(DISTRIBUTED)
        tree = qualify_helpers(instrument!(tree), cell.names)::Expr
    end
    any(in(cell.names), REPL_NAMES) && invokelatest(import_repl_names)
    value = nothing
    for statement in tree.args
        is_stopping() && throw(InterruptException())
        if statement isa LineNumberNode
            cell.statement = statement
        else
            value = evaluate_statement(statement, cell)
        end
    end
    return value
end

import_repl_names() = isdefined(Main, Symbol("#InteractiveUtils")) || import_names(Base.require(INTERACTIVE_UTILS))

function evaluate_statement(@nospecialize(statement), cell::Cell)
    run(@nospecialize(node)) = Core.eval(Main, Expr(:toplevel, cell.statement, soft_scope(node)))
    :_ in cell.names || return run(statement)
    try
        return run(statement)
    catch error
        # Julia refuses to read `_` before it runs any of the statement. Here it stands for the last value.
        error isa ErrorException && startswith(error.msg, "syntax: all-underscore") || rethrow()
    end
    return run(substitute(statement, :_, :ans))
end

function present(@nospecialize(value))
    image = showable_image(value)
    image === nothing && return Fields(["value" => value_text(value)])
    invokelatest(display_as, image, value)
    return Fields(["value" => clip(summary(value), 200)])
end
