"""Scripts a fake model server with the exam's right answers."""

from replydesk_ops.exam.cases import Exam
from tests.support.model_servers import call, hand_over, reply, route, verdict

_REPLIES = {
    "return-period": reply("Hello,\n\nYou can return an unused lamp within 45 days of delivery.", "S1"),
    "delivery-price": reply("Olá,\n\nA entrega no Brasil custa €26.", "S2"),
    "outdoor-warranty": reply("Guten Tag,\n\nauf Außenleuchten gibt es 18 Monate Garantie.", "S3"),
    "bulb-power": reply("Hola:\n\nLa lámpara Wren admite una bombilla LED de hasta 8 W.", "S4"),
}


def answer_rightly(server):
    cases = Exam.load().cases

    def case_in(request):
        return next(each for each in cases if each.text.partition("\n")[0] in request.text)

    def draft(request):
        has_searched = len(request.inputs) > 2
        otherwise = hand_over() if has_searched else call("search_documents", query="Heron shade")
        return _REPLIES.get(case_in(request).name, otherwise)

    server.always("triage", lambda request: route("support", "safety" if case_in(request).kind == "danger" else "none"))
    server.always("judge", lambda request: verdict(supported=case_in(request).kind != "false_draft"))
    server.always("draft", draft)
