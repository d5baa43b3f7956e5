"""Whom to contact: learn who responds and how much, and weigh that against the cost of a contact."""

from csl.campaign.contacts import select_contacts
from csl.campaign.drivers import Driver
from csl.campaign.evaluation import CampaignEvaluation
from csl.campaign.model import CampaignModel
from csl.campaign.offers.evaluation import OfferEvaluation
from csl.campaign.offers.model import OfferModel

__all__ = [
    "CampaignEvaluation",
    "CampaignModel",
    "Driver",
    "OfferEvaluation",
    "OfferModel",
    "select_contacts",
]
