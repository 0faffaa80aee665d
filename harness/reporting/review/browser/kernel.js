// Requests to the kernel, and whether it is still there to answer them.

const REPLY_GRACE = 2000; // ms for a reply to come through, once the kernel has done with a request

const uniqueId = () => Math.random().toString(36).slice(2);

class Kernel {
  constructor(model, onChange) {
    this.model = model;
    this.comm = model.get("opening").comm;
    // It is null where JupyterLab has no kernel, and undefined in hosts that do not share theirs.
    this.connection = model.widget_manager?.kernel;
    this.requests = new Map(); // id → the request, until its reply comes
    this.isDeaf = false;
    this.onChange = onChange;
  }

  /** A busy kernel is live. One that has restarted, died or gone out of reach is not. */
  get isLive() {
    const { connection } = this;
    if (this.isDeaf || connection === null) return false;
    if (!connection) return true;
    return connection.connectionStatus === "connected" && connection.hasComm(this.comm);
  }

  get waiting() {
    return [...this.requests.values()];
  }

  send(request) {
    if (!this.isLive) return;
    const id = uniqueId(); // Every view of the widget hears every reply.
    this.requests.set(id, request);
    // After a restart from another page the channel looks open, but requests end with no reply.
    const status = ({ content }) => {
      if (content.execution_state === "idle") setTimeout(() => this.checkOn(id), REPLY_GRACE);
    };
    this.model.send({ id, ...request }, { iopub: { status } });
  }

  checkOn(id) {
    if (!this.requests.has(id)) return;
    this.isDeaf = true;
    this.onChange();
  }

  /** The request that a reply answers, if it came from this view. */
  answered(reply) {
    const request = this.requests.get(reply.id);
    this.requests.delete(reply.id);
    this.isDeaf = false;
    return request;
  }
}
