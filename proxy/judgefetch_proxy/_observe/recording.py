"""Has the `Observer` record each request, and logs it. The methods block."""

from judgefetch._for_proxy import Asked, AttemptOutcome, Observation, Observer
from judgefetch_allowlist.reasons import FetchError, Reason
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import ClientRequest
from judgefetch_proxy._models.inference import head_to_send, route_for
from judgefetch_proxy._responder import Responder
from judgefetch_proxy._rules import fault_of, page_fault, require_one_host, url_of


class Recorder:
    def __init__(self, observer: Observer, responder: Responder) -> None:
        self._observer = observer
        self._routes = responder.settings.models
        self._monitor = responder.monitor

    def begin(
        self, url: str, head: ClientRequest, origin: Url | None, handshake_fault: Reason | None
    ) -> Observation:
        """Record a request, with the faults that enforcing would find. Raises `audit_failed`."""
        named_url = url_of(head, origin)
        route = route_for(self._routes, head, named_url)
        model_fault = None
        if route:
            host_fault = fault_of(lambda: require_one_host(head, named_url, origin))
            model_fault = host_fault or fault_of(lambda: head_to_send(route, head, named_url))
        begun = self._observer.begin(
            head.asking_for(named_url, page_fault(head, origin)),
            url,
            origin,
            handshake_fault,
            is_for_model=route is not None,
            model_fault=model_fault,
        )
        if isinstance(begun, AttemptOutcome):
            self._monitor.report(begun)
            assert begun.error is not None
            raise begun.error
        return begun

    def end(self, observation: Observation, error: FetchError | None) -> FetchError | None:
        """Record the outcome, and give the error for the client: this one, or `audit_failed`."""
        outcome = observation.end(error)
        self._monitor.report(outcome)
        return outcome.error

    def refuse(self, error: FetchError, url: str | None, method: str) -> FetchError:
        """Record something that was turned away before it became a request."""
        begun = self._observer.begin_refused(Asked(url, method), error.reason)
        if isinstance(begun, AttemptOutcome):
            self._monitor.report(begun)
            return error
        return self.end(begun, error) or error
